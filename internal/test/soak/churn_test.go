package soak_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
)

// churn is the well-behaved clients that come and go. Any error is a failure.
var churn = []habit{
	{"/ws with forks and a handle", 2, 200 * time.Millisecond, politely(overSocket)},
	{"/reset, /step and DELETE", 2, 200 * time.Millisecond, politely(overHTTP)},
	{"the dialect by POST", 2, 200 * time.Millisecond, politely(overDialectPosts)},
	{"the dialect over a socket", 2, 200 * time.Millisecond, politely(overDialectSocket)},
	{"MCP with no session", 1, 200 * time.Millisecond, politely(overMCP("/mcp"))},
	{"MCP with a session", 1, 200 * time.Millisecond, politely(overStreamable)},
	{"MCP over SSE", 1, 200 * time.Millisecond, politely(overMCP("/mcp/sse"))},
	{"a large message, retried if refused", 1, 2 * time.Second, politely(sendLargeMessage)},
}

// politely lets a round finish when the soak ends.
func politely(round func(context.Context, string) error) func(context.Context, string) error {
	return func(_ context.Context, url string) error {
		return patiently(func(ctx context.Context) error { return round(ctx, url) })
	}
}

func overMCP(path string) func(context.Context, string) error {
	return func(ctx context.Context, url string) error {
		tools, err := client.DialMCP(ctx, url+path)
		if err != nil {
			return err
		}
		return errors.Join(echo(ctx, tools, rand.Text()), tools.Close())
	}
}

func overSocket(ctx context.Context, url string) error {
	env, err := client.Dial(ctx, url)
	if err != nil {
		return err
	}
	defer env.Close()
	if _, err := env.Reset(ctx, nil); err != nil {
		return err
	}
	info, err := env.Session(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(overMCP("")(ctx, info.AgentURL), expectSteps(ctx, env, 1)); err != nil {
		return err
	}
	forks, err := env.Fork(ctx, 2)
	if err != nil {
		return err
	}
	messages := []string{rand.Text(), rand.Text()}
	results, err := forks.Step(ctx, []any{echoAction(messages[0]), echoAction(messages[1])})
	for i, res := range results {
		err = errors.Join(err, expectIn(fmt.Sprint(res.Observation), messages[i]))
	}
	return errors.Join(err, forks.Close(ctx), env.Close(), expect(ctx, http.MethodDelete, url+"/sessions/"+info.ID, "", ended))
}

func echoAction(message string) envcore.CallToolAction {
	return envcore.CallToolAction{ToolName: "echo_message", Arguments: object{"message": message}}
}

func expectIn(reply, want string) error {
	if !strings.Contains(reply, want) {
		return fmt.Errorf("%q is not in the reply %.300q", want, reply)
	}
	return nil
}

// web opens a connection for each request.
var web = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// exchange matches want against the status and the body, and returns its last submatch.
func exchange(ctx context.Context, method, url, body, want string, header http.Header) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	maps.Copy(req.Header, header)
	res, err := web.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	reply, err := io.ReadAll(res.Body)
	match := regexp.MustCompile(want).FindStringSubmatch(res.Status + string(reply))
	if err != nil || match == nil {
		return "", errors.Join(err, fmt.Errorf("want %s, and got %s %.300s", want, res.Status, reply))
	}
	return match[len(match)-1], nil
}

// ended is the answer to a DELETE that follows a client's Close, which gives up after a few seconds on a busy machine.
const ended = "^(204|404)"

const sessionID = `"session_id":"(\w+)"`

func expect(ctx context.Context, method, url, body, want string) error {
	_, err := exchange(ctx, method, url, body, want, nil)
	return err
}

func overHTTP(ctx context.Context, url string) error {
	id, err := exchange(ctx, http.MethodPost, url+"/reset", "{}", sessionID, nil)
	if err != nil {
		return err
	}
	message := rand.Text()
	return errors.Join(
		expect(ctx, http.MethodPost, url+"/step?session_id="+id, `{"action":`+actionJSON(message)+`}`, message),
		expect(ctx, http.MethodGet, url+"/state?session_id="+id, "", `"step_count":1\b`),
		expect(ctx, http.MethodDelete, url+"/sessions/"+id, "", "^204"),
	)
}

func overDialectPosts(ctx context.Context, url string) error {
	const rpc = `{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s}}`
	id, err := exchange(ctx, http.MethodPost, url+"/mcp", fmt.Sprintf(rpc, "openenv/session/create", ""), sessionID, nil)
	if err != nil {
		return err
	}
	message, session := rand.Text(), `"session_id":"`+id+`"`
	return errors.Join(
		expect(ctx, http.MethodPost, url+"/mcp", fmt.Sprintf(rpc, "tools/call", session+`,"name":"echo_message","arguments":{"message":"`+message+`"}`), message),
		expect(ctx, http.MethodPost, url+"/mcp", fmt.Sprintf(rpc, "openenv/session/close", session), `"closed":true`),
	)
}

func overDialectSocket(ctx context.Context, url string) error {
	ws, err := dialSocket(ctx, url+"/mcp")
	if err != nil {
		return err
	}
	defer ws.Close()
	message := rand.Text()
	if err := sendText(ws, callJSON(1, message)); err != nil {
		return err
	}
	_, reply, err := ws.ReadMessage()
	return errors.Join(err, expectIn(string(reply), message))
}

func overStreamable(ctx context.Context, url string) error {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "soak"}, nil).Connect(ctx,
		&mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: web}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	if err != nil {
		return err
	}
	message := rand.Text()
	res, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "echo_message", Arguments: object{"message": message}})
	if err == nil {
		err = expectIn(fmt.Sprint(res.StructuredContent), message)
	}
	if session.Close() != nil {
		_, closeErr := exchange(ctx, http.MethodDelete, url+"/mcp", "", ended, http.Header{"Mcp-Session-Id": {session.ID()}})
		err = errors.Join(err, closeErr)
	}
	return err
}

// sendLargeMessage fails if others keep the server's memory from it for good. The message is
// small enough that this client never counts as slow for want of a core.
func sendLargeMessage(ctx context.Context, url string) error { return echoLarge(ctx, url, 100<<10) }

func echoLarge(ctx context.Context, url string, size int) error {
	env, err := client.Dial(ctx, url, client.WithResumeWindow(0))
	if err != nil {
		return err
	}
	defer env.Close()
	for message := rand.Text() + filler[:size]; ; {
		err := echo(ctx, env.Tools(), message)
		if refused, ok := errors.AsType[*envcore.Error](err); !ok || refused.Code != envcore.CodeCapacity || !rest(ctx, 250*time.Millisecond) {
			return err
		}
	}
}
