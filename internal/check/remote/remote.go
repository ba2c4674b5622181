// Package remote points the checker at a server. It is apart from package check so that
// an environment's tests don't link the client.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/internal/check"
)

const maxBody = 32 << 20

// Run is [check.Run] for the server at baseURL, which may end in /ws. The token may be empty.
func Run(ctx context.Context, baseURL, token string, opts check.Options) (*check.Report, error) {
	base, err := parseBase(baseURL)
	if err != nil {
		return nil, err
	}
	s := server{base, token}
	describing, cancel := context.WithTimeout(ctx, cmp.Or(opts.Timeout, check.DefaultTimeout)/4)
	defer cancel()
	schemas, err := s.fetch(describing, http.MethodGet, "/schema", "")
	if err != nil {
		return nil, fmt.Errorf("reading /schema: %w", err)
	}
	return check.Run(ctx, check.Target{Name: base, Open: s.open, Schemas: schemas, OutputSchemas: s.outputSchemas(describing)}, opts)
}

func parseBase(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	schemes := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}
	u, err := url.Parse(text)
	// A query could attach every session to the same episode, and a password would be printed.
	if err != nil || u.Host == "" || schemes[u.Scheme] == "" || u.RawQuery != "" || u.User != nil {
		return "", errors.New("the server's URL must look like http://127.0.0.1:8000/catch, with no query or password")
	}
	return schemes[u.Scheme] + "://" + u.Host + strings.TrimSuffix(strings.TrimSuffix(u.EscapedPath(), "/"), "/ws"), nil
}

type server struct{ base, token string }

func (s server) open(ctx context.Context) (check.Session, error) {
	opts := []client.Option{client.WithResumeWindow(0)} // a broken socket is a finding, and must not be mended
	if s.token != "" {
		opts = append(opts, client.WithToken(s.token))
	}
	session, err := client.Dial(ctx, s.base+"/ws", opts...)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// outputSchemas asks /mcp, since list_tools on /ws leaves them out. A server need not tell.
func (s server) outputSchemas(ctx context.Context) map[string]json.RawMessage {
	var response struct {
		Result struct {
			Tools []struct {
				Name         string          `json:"name"`
				OutputSchema json.RawMessage `json:"outputSchema"`
			} `json:"tools"`
		} `json:"result"`
	}
	body, err := s.fetch(ctx, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if err != nil || json.Unmarshal(body, &response) != nil {
		return nil
	}
	schemas := map[string]json.RawMessage{}
	for _, tool := range response.Result.Tools {
		schemas[tool.Name] = tool.OutputSchema
	}
	return schemas
}

func (s server) fetch(ctx context.Context, method, route, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.base+route, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	// A redirect would take the token to a server that the user didn't name.
	direct := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := direct.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	switch res.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(res.Body, maxBody))
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("HTTP %s: the checks need the trainers' token", res.Status)
	case http.StatusNotFound:
		return nil, fmt.Errorf("HTTP %s: the URL is wrong, or the server is in production mode", res.Status)
	}
	return nil, fmt.Errorf("HTTP %s", res.Status)
}
