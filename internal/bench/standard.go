package bench

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// The revisions of standard MCP that the scenarios speak.
const (
	SessionRevision     = "2025-11-25"
	SessionlessRevision = "2026-07-28"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"

	clientInfo   = `{"name":"gymd-bench","version":"1"}`
	initializeID = "initialize"
	initialize   = `{"jsonrpc":"2.0","id":"` + initializeID + `","method":"initialize","params":{"protocolVersion":"` +
		SessionRevision + `","capabilities":{},"clientInfo":` + clientInfo + `}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

	// With no session, each request says what initialize would have.
	sessionlessMeta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"` + SessionlessRevision +
		`","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + clientInfo + `}`
)

func standardHeader() http.Header {
	return http.Header{"Accept": {"application/json, text/event-stream"}}
}

// openSession makes the handshake of Streamable HTTP, and prepares calls in its session.
func (p *poster) openSession() error {
	header := standardHeader()
	reply, err := p.ask([]byte(p.format(http.MethodPost, header, initialize)))
	if err != nil {
		return fmt.Errorf("initialize: %w", err)
	}
	header.Set(versionHeader, SessionRevision)
	if id := p.header.Get(sessionHeader); id != "" { // a server need not give one
		header.Set(sessionHeader, id)
		p.session = header
	}
	if err := inspectInitialized(reply); err != nil {
		return fmt.Errorf("initialize: %w", wrongReply(err, reply))
	}
	if _, err := p.exchange([]byte(p.format(http.MethodPost, header, initialized)), http.StatusAccepted); err != nil {
		return fmt.Errorf("notifications/initialized: %w", err)
	}
	p.prepareCall(header, "", inspectStandardResult)
	return nil
}

// endSession accepts 405, by which a server says that clients can't end sessions.
func (p *poster) endSession() error {
	if p.session == nil {
		return nil
	}
	request := p.format(http.MethodDelete, p.session, "")
	p.session = nil
	if _, err := p.exchange([]byte(request), http.StatusOK, http.StatusAccepted, http.StatusNoContent, http.StatusMethodNotAllowed); err != nil {
		return fmt.Errorf("ending the session: %w", err)
	}
	return nil
}

// useSessionless prepares calls that each stand alone.
func (p *poster) useSessionless() error {
	name := string(jsonx.Unquote([]byte(p.tool)))
	if !fitsHeader(name) {
		return errors.New("this scenario needs a tool_name in printable ASCII")
	}
	header := standardHeader()
	header.Set(versionHeader, SessionlessRevision)
	header.Set("Mcp-Method", "tools/call")
	header.Set("Mcp-Name", name)
	p.prepareCall(header, sessionlessMeta, inspectStandardResult)
	return nil
}
