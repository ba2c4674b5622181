// Package remote points the checker at a server. It is apart from package check so that
// an environment's tests don't link the client.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/internal/check"
)

// Run is [check.Run] for the server at baseURL, which may end in /ws. The token may be empty.
func Run(ctx context.Context, baseURL, token string, opts check.Options) (*check.Report, error) {
	s, err := NewServer(baseURL, token)
	if err != nil {
		return nil, err
	}
	describing, cancel := context.WithTimeout(ctx, cmp.Or(opts.Timeout, check.DefaultTimeout)/4)
	defer cancel()
	schemas, err := s.Fetch(describing, http.MethodGet, "/schema", "")
	if err != nil {
		return nil, fmt.Errorf("reading /schema: %w", err)
	}
	return check.Run(ctx, check.Target{Name: s.URL, Open: s.open, Schemas: schemas, OutputSchemas: s.outputSchemas(describing)}, opts)
}

func (s Server) open(ctx context.Context) (check.Session, error) {
	// A broken socket is a finding, so the client must not reconnect.
	session, err := client.Dial(ctx, s.URL+"/ws", append(s.Options(), client.WithResumeWindow(0))...)
	if err != nil {
		return nil, err
	}
	return session, nil
}

// outputSchemas asks /mcp, since list_tools on /ws leaves them out. A server need not tell.
func (s Server) outputSchemas(ctx context.Context) map[string]json.RawMessage {
	var response struct {
		Result struct {
			Tools []struct {
				Name         string          `json:"name"`
				OutputSchema json.RawMessage `json:"outputSchema"`
			} `json:"tools"`
		} `json:"result"`
	}
	body, err := s.Fetch(ctx, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if err != nil || json.Unmarshal(body, &response) != nil {
		return nil
	}
	schemas := map[string]json.RawMessage{}
	for _, tool := range response.Result.Tools {
		schemas[tool.Name] = tool.OutputSchema
	}
	return schemas
}
