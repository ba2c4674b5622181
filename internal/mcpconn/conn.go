// Package mcpconn connects to any MCP server: a command over stdio, or a URL over Streamable HTTP or SSE.
// Its errors hold no header value, no value of a named variable, and no credentials or query of a URL,
// unless a server echoes one that is under six bytes long.
package mcpconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/cmdline/version"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process"
)

// A Transport is a way to reach a server.
type Transport string

// The transports.
const (
	Stdio      Transport = "stdio"
	Streamable Transport = "streamable-http"
	SSE        Transport = "sse"
)

const (
	maxToolPages = 1000

	// lastWithSessions is the newest revision that has initialize, ping and sessions.
	lastWithSessions = "2025-11-25"
)

// A Config says how to reach a server. It has either a Command or a URL.
type Config struct {
	// Command is a program and its arguments. It runs in Dir, and sees Env and of
	// this process's variables only PATH, HOME, USER, LANG, LC_ALL, TZ and TMPDIR.
	Command []string
	Dir     string
	Env     map[string]string

	// Spawn, if set, makes the process in place of Command. It gets Dir and Env.
	Spawn func(ctx context.Context, dir string, env map[string]string) (*process.Child, error)

	// Noise is optional. It gets the lines of a command's stdout that are not JSON-RPC, which are skipped.
	Noise *NoiseLog

	// URL is the whole address. Header goes with each request. No request goes to
	// another origin, and the only redirects that are followed are 307 and 308.
	URL    string
	Header http.Header
	TLS    *tls.Config

	// Secrets are more values to hide in errors.
	Secrets []string

	// Transport is that of the URL. If it is empty, Streamable HTTP is tried and then SSE.
	Transport Transport

	// PreferSession asks for the newest revision that has sessions, and for a later one only if that is refused.
	PreferSession bool

	// Refusal is optional. It may give an HTTP response that is no success an error of the caller's own.
	Refusal func(status int, body []byte) error
}

// A Conn is a session with a server. It is safe for concurrent use.
type Conn struct {
	config    Config // with the transport in use
	session   *mcp.ClientSession
	link      link
	progress  progressRoutes
	inspector inspector

	life   context.Context // ends with the session
	end    context.CancelCauseFunc
	closed sync.Once

	posting sync.RWMutex // each request over HTTP holds it for reading, until its cancellation is out
}

// A link is what carries a session.
type link interface {
	mcp.Transport

	// close frees all that the link holds within a second. It calls endSession at the right moment.
	close(endSession func())

	// explain adds to an error what the link knows of its cause.
	explain(err error) error
}

var errClosed = errors.New("the connection is closed")

// Dial connects and shakes hands. ctx limits only that, and may come from [WithHeader].
func Dial(ctx context.Context, config Config) (*Conn, error) {
	switch {
	case len(config.Command) > 0 || config.Spawn != nil:
		return dial(ctx, config, Stdio)
	case config.Transport == Streamable || config.Transport == SSE:
		return dial(ctx, config, config.Transport)
	case config.Transport != "":
		return nil, fmt.Errorf("the transport of a URL is %s or %s, not %q", Streamable, SSE, config.Transport)
	}
	c, err := dial(ctx, config, Streamable)
	if _, refused := errors.AsType[postRefused](err); !refused {
		return c, err
	}
	c, sseErr := dial(ctx, config, SSE)
	if sseErr == nil {
		return c, nil
	}
	var hint string
	if u, err := url.Parse(config.URL); err == nil && (u.Path == "" || u.Path == "/") {
		hint = "; the URL has no path, and most MCP servers are at /mcp"
	}
	return nil, fmt.Errorf("over Streamable HTTP: %w; over SSE: %w%s", err, sseErr, hint)
}

func dial(ctx context.Context, config Config, transport Transport) (*Conn, error) {
	if config.Transport = transport; transport == SSE {
		return connect(ctx, config, lastWithSessions)
	}
	if config.PreferSession {
		c, err := connect(ctx, config, lastWithSessions)
		if rpc, ok := errors.AsType[*jsonrpc.Error](err); !ok || rpc.Code == codeNotSent {
			return c, err
		}
	}
	return connect(ctx, config, "")
}

func connect(ctx context.Context, config Config, revision string) (_ *Conn, err error) {
	c := &Conn{config: config}
	c.inspector.taskTools = map[string]bool{}
	if config.Transport == Stdio {
		c.link, err = openStdio(ctx, config, &c.inspector)
	} else {
		c.link, err = openHTTP(config, &c.inspector)
	}
	if err != nil {
		return nil, c.config.Redact(ctx, err)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "gymd", Version: version.String()}, &mcp.ClientOptions{
		Capabilities:                &mcp.ClientCapabilities{}, // by default the SDK offers roots, and a server may drop its own for them
		ProgressNotificationHandler: c.progress.deliver,
	})
	if c.session, err = client.Connect(ctx, c.link, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		if ctx.Err() != nil {
			err = fmt.Errorf("no answer to the handshake: %w", ctx.Err())
		}
		err = c.link.explain(err)
		c.link.close(func() {})
		return nil, c.config.Redact(ctx, err)
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	go func() { c.end(cmp.Or(c.session.Wait(), errClosed)) }()
	return c, nil
}

// Transport returns the transport in use.
func (c *Conn) Transport() Transport { return c.config.Transport }

// Revision returns the revision of MCP that was agreed.
func (c *Conn) Revision() string { return c.Server().ProtocolVersion }

// Server returns what the server said of itself. ServerInfo and Capabilities may be nil.
func (c *Conn) Server() *mcp.InitializeResult { return c.session.InitializeResult() }

// Stateless reports whether the server has no way to tell this connection from another.
func (c *Conn) Stateless() bool { return c.Transport() == Streamable && c.session.ID() == "" }

// Ended reports whether the connection is known to be over. It sends nothing.
func (c *Conn) Ended() bool { return c.life.Err() != nil }

// Crashed reports whether a command has ended the connection by its own doing: it has exited, or
// flooded its stdout. A signal to stop, as from an operator or a kernel that lacks memory, is no crash.
func (c *Conn) Crashed() bool {
	command, ok := c.link.(*command)
	return ok && (command.garbled.Load() || command.endedByItself())
}

// Usage is that of a command, and zero for a URL.
func (c *Conn) Usage() process.Usage {
	if command, ok := c.link.(*command); ok {
		return command.Usage()
	}
	return process.Usage{}
}

// Ping checks that the server answers. Revisions that have no ping are asked for their tools.
func (c *Conn) Ping(ctx context.Context) error {
	return c.do(ctx, func(ctx context.Context) error {
		if c.Revision() <= lastWithSessions {
			return c.session.Ping(ctx, nil)
		}
		_, err := c.session.ListTools(ctx, nil)
		return err
	})
}

// Tools reads every page of the server's tools. It leaves out the [Conn.TaskTools], which no call could run.
func (c *Conn) Tools(ctx context.Context) (tools []*mcp.Tool, err error) {
	c.inspector.listings.Add(1)
	defer c.inspector.listings.Add(-1)
	err = c.do(ctx, func(ctx context.Context) error {
		cursor := ""
		for range maxToolPages {
			page, err := c.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			if err != nil {
				return err
			}
			tools = append(tools, page.Tools...)
			if cursor = page.NextCursor; cursor == "" {
				return nil
			}
		}
		return fmt.Errorf("the list of tools has not ended after %d pages", maxToolPages)
	})
	if err != nil {
		return nil, err
	}
	uncallable := c.TaskTools()
	return slices.DeleteFunc(tools, func(t *mcp.Tool) bool { return t == nil || slices.Contains(uncallable, t.Name) }), nil
}

// Call calls a tool with a JSON object, or with nothing. A tool that failed gives a result with
// IsError, or an error for which [Answer] is not nil. Numbers in structured content are [json.Number].
// ctx may come from [WithHeader] and [WithProgress].
func (c *Conn) Call(ctx context.Context, tool string, arguments json.RawMessage) (res *mcp.CallToolResult, err error) {
	if jsonx.Absent(arguments) {
		arguments = json.RawMessage("{}")
	}
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	defer c.progress.follow(ctx, params)()
	err = c.do(ctx, func(ctx context.Context) (err error) {
		res, err = c.session.CallTool(ctx, params)
		return err
	})
	return res, err
}

// do runs a request that Close can cut short, as the SDK would wait for it.
func (c *Conn) do(ctx context.Context, request func(context.Context) error) error {
	requestCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	if c.Transport() != Stdio {
		request = c.withCancellation(request)
	}
	err := request(requestCtx)
	switch answer := c.answerIn(err); {
	case err == nil:
		return nil
	case errors.Is(err, ErrTooLarge), answer != nil && answer.Code == codeTooLarge:
		return ErrTooLarge
	case answer != nil:
		err = answered{&jsonrpc.Error{Code: originalCode(answer.Code), Message: c.Redact(ctx, answer.Message), Data: answer.Data}}
	case ctx.Err() != nil:
		err = ctx.Err()
	case c.Ended() && errors.Is(err, context.Canceled):
		err = c.link.explain(context.Cause(c.life))
	default:
		err = c.link.explain(err)
	}
	return c.config.Redact(ctx, err)
}

// Close ends the session within a second, and with it the command and what that has started.
// Requests that are under way fail.
func (c *Conn) Close() (err error) {
	c.closed.Do(func() {
		c.end(errClosed)
		c.posting.Lock()
		defer c.posting.Unlock()
		c.link.close(func() {
			if err = c.session.Close(); err != nil {
				err = c.config.Redact(context.Background(), err)
			}
		})
	})
	return err
}
