package mcpconn

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/gymd-dev/gymd/internal/secret"
)

// codeNotSent is the SDK's own code for a request that its transport could not deliver.
const codeNotSent = -32005

// Answer returns the JSON-RPC error with which a server answered a request. It is
// nil if err is a failure of the connection, even one that came with a JSON-RPC body.
func Answer(err error) *jsonrpc.Error {
	a, _ := errors.AsType[answered](err)
	return a.rpc
}

type answered struct{ rpc *jsonrpc.Error }

func (a answered) Error() string {
	return fmt.Sprintf("%s (JSON-RPC error %d)", a.rpc.Message, a.rpc.Code)
}
func (a answered) Unwrap() error { return a.rpc }

// answerIn relies on the SDK wrapping an answer once, and a failure of HTTP more often.
// From 2026-07-28 on, an answer with one of JSON-RPC's own codes comes with status 400 or 404.
// Before that, a server may use those codes and statuses for a session that it has lost.
func (c *Conn) answerIn(err error) *jsonrpc.Error {
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || rpc.Code == codeNotSent {
		return nil
	}
	if errors.Unwrap(err) == error(rpc) || rpc.Code == jsonrpc.CodeInvalidParams || c.Revision() > lastWithSessions { //nolint:errorlint // the depth is the point
		return rpc
	}
	return nil
}

// A StatusError is an HTTP response that is no success.
type StatusError struct{ Code int }

// Error returns the status.
func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Code/100 == 3 {
		text += ": only a 307 or 308 within the same origin is followed, so give the final URL"
	}
	return text
}

// minSecret is the length below which a value is too likely to be an ordinary word or number.
const minSecret = 6

// secrets returns the Config's own, the header values, those in ctx too, and the URL's credentials and query.
func (config Config) secrets(ctx context.Context) []string {
	secrets := slices.Clone(config.Secrets)
	for _, header := range []http.Header{config.Header, HeaderFrom(ctx)} {
		for _, values := range header {
			for _, value := range values {
				_, credentials, _ := strings.Cut(value, " ") // as in "Bearer ..."
				secrets = append(secrets, value, credentials)
			}
		}
	}
	if u, err := url.Parse(config.URL); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, u.RawQuery, u.User.Username(), password)
		if u.User != nil {
			secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		}
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

// Redact hides the secrets of the Config and of ctx, where a server has echoed them.
func (c *Conn) Redact(ctx context.Context, text string) string {
	return hide(text, c.config.secrets(ctx))
}

var urlParts = regexp.MustCompile(`(https?://)(?:[^\s"/?]*@)?([^\s"?]*)(?:\?(?:\\.|[^"\n])*)?`)

// Redact is [Conn.Redact] for an error, which also loses the values of the variables, and any URL's credentials and query.
func (config Config) Redact(ctx context.Context, err error) error {
	return &reworded{config.hide(ctx, urlParts.ReplaceAllString(err.Error(), "$1$2")), err}
}

func (config Config) hide(ctx context.Context, text string) string {
	return hide(text, slices.AppendSeq(config.secrets(ctx), maps.Values(config.Env)))
}

func hide(text string, secrets []string) string {
	return secret.Whole(secrets, minSecret, "[hidden]").Replace(text)
}

type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }
