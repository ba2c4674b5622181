package bench

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A poster is one worker that POSTs the action as a tools/call. Before its first call
// it needs one of useDialect, openSession and useSessionless.
type poster struct {
	httpConn
	worker          int
	tool, arguments string // JSON

	request *request
	checker checker
	session http.Header // the headers of its MCP session, while it has one
}

func (r *run) newPosters() ([]*poster, error) {
	action, err := parseObject("the action", []byte(r.Action))
	if err != nil || jsonx.Kind(action["tool_name"]) != '"' {
		return nil, errors.New("this scenario needs an action with a tool_name")
	}
	posters := make([]*poster, r.Connections)
	for i := range posters {
		posters[i] = &poster{
			httpConn: httpConn{run: r}, worker: i,
			tool: string(action["tool_name"]), arguments: cmp.Or(string(action["arguments"]), "{}"),
		}
	}
	return posters, nil
}

// closePosters ends the sessions even if the run has failed, as they outlive their connections.
func (r *run) closePosters(posters []*poster) {
	r.each(len(posters), dialers, func(i int) error { return posters[i].endSession() })
	for _, p := range posters {
		p.close()
	}
}

// useDialect prepares calls in OpenEnv's dialect, which is bare JSON-RPC.
func (p *poster) useDialect() error {
	p.prepareCall(nil, "", inspectToolResult)
	return nil
}

// prepareCall fixes what call sends and how its result is checked. moreParams is empty or begins with a comma.
func (p *poster) prepareCall(header http.Header, moreParams string, inspectResult func([]byte) error) {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":"%s","method":"tools/call","params":{"name":%s,"arguments":%s%s}}`,
		Placeholder, p.tool, p.arguments, moreParams)
	p.request = newRequest(p.format(http.MethodPost, header, body), p.worker)
	p.checker.inspect = func(reply, message []byte) error {
		result, err := inspectResponse(reply, message)
		if err == nil {
			err = inspectResult(result)
		}
		if err == nil && strings.Contains(p.arguments, Placeholder) {
			return inspectEcho(result, message)
		}
		return err
	}
}

func (p *poster) call() error {
	reply, err := p.ask(p.request.next())
	if err == nil {
		err = p.checker.check(reply, p.request.message)
	}
	if err != nil {
		return fmt.Errorf("tools/call: %w", err)
	}
	return nil
}

// ask sends a JSON-RPC request and returns its response, which is valid until the next call.
func (p *poster) ask(request []byte) ([]byte, error) {
	body, err := p.exchange(request, http.StatusOK)
	if err != nil || !strings.HasPrefix(p.header.Get("Content-Type"), "text/event-stream") {
		return body, err
	}
	return responseInStream(body)
}
