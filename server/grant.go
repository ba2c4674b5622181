package server

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
)

// A grant is the way into a session for standard MCP clients. A session has one at most.
type grant struct {
	session *session
	agent   *engine.Agent

	// handle is the secret in agent_url. It is empty if the session is one client's own.
	handle string

	// ctx ends when the grant is revoked, and with it all that is open through the grant.
	ctx    context.Context
	cancel context.CancelFunc

	links []*link // oldest first; guarded by the table's mutex
}

// A link is an MCP session, under the id that its client knows.
type link struct {
	id     string
	grant  *grant
	stream *stream // set for the SSE transport

	ctx    context.Context
	cancel context.CancelFunc
}

// newGrant replaces the session's grant. The mutex is held.
func (t *table) newGrant(s *session, handle string) *grant {
	t.revokeGrant(s)
	g := &grant{session: s, agent: s.NewAgent(), handle: handle}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	s.grant = g
	if handle != "" {
		t.handles[handle] = g
	}
	if s.ended {
		t.revokeGrant(s)
	}
	return g
}

// revokeGrant closes all that was opened through the session's grant. The mutex is held.
func (t *table) revokeGrant(s *session) {
	if g := s.grant; g != nil {
		for _, l := range g.links {
			delete(t.links, l.id)
		}
		delete(t.handles, g.handle)
		g.cancel()
		s.grant, g.links = nil, nil
	}
}

// openForAgent opens a session that belongs to one MCP client. The caller must release it.
func (t *table) openForAgent(c caller, from source) (*grant, *envcore.Error) {
	s, err := t.open(c, from)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.newGrant(s, ""), nil
}

// share returns the handle of the session's current episode, and starts recording its steps.
// With a store, the session and the handle then outlive a restart.
func (t *table) share(s *session) (string, *envcore.Error) {
	if t.config.Mode == envcore.Simulation {
		s.Record()
	}
	t.mu.Lock()
	g := s.grant
	if g == nil || g.agent.Revoked() {
		g = t.newGrant(s, t.newID())
	}
	t.mu.Unlock()
	err := s.makeRecoverable(g.handle)
	if err == nil && s.recorder != nil && g.agent.Revoked() && !t.isClosed() { // a reset may have been recorded first
		err = errNotRecorded(s.recorder.DropHandle(g.handle))
	}
	return g.handle, err
}

// acquireHandle returns a handle's grant. The caller must release its session.
func (t *table) acquireHandle(handle string) (*grant, *envcore.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, t.errDraining()
	}
	if t.handles[handle] == nil && t.envs[0].store != nil {
		t.mu.Unlock()
		err := t.recoverHandle(handle)
		if t.mu.Lock(); err != nil {
			return nil, err
		}
	}
	g := t.handles[handle]
	if g != nil && g.agent.Revoked() {
		t.revokeGrant(g.session)
	} else if g != nil {
		g.session.use()
		return g, nil
	}
	return nil, errSession("no episode has this URL: it is over, or never was")
}

// acquireLink returns an MCP session, or nil. It must come by the way that it was
// opened: through the same handle, or else with no lesser credential on the same
// environment. The caller must release its grant's session.
func (t *table) acquireLink(c caller, id string, shared *grant) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.links[id]
	if l == nil {
		return nil
	}
	s := l.grant.session
	if l.grant != shared && (shared != nil || l.grant.handle != "" || s.env != c.environment || c.who < s.owner) {
		return nil
	}
	s.use()
	return l
}

// addLink registers an MCP session. Its context is already over if the grant was revoked meanwhile.
func (t *table) addLink(g *grant, id string, events *stream) *link {
	l := &link{id: id, grant: g, stream: events}
	l.ctx, l.cancel = context.WithCancel(g.ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if g.ctx.Err() == nil {
		if len(g.links) == maxLinks { // clients often leave without saying so
			t.dropLinkLocked(g.links[0])
		}
		t.links[id], g.links = l, append(g.links, l)
	}
	return l
}

// dropLink ends an MCP session, and the gymd session too if it was that client's own.
func (t *table) dropLink(l *link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropLinkLocked(l)
}

func (t *table) dropLinkLocked(l *link) {
	delete(t.links, l.id)
	l.grant.links = slices.DeleteFunc(l.grant.links, func(other *link) bool { return other == l })
	l.cancel()
	if l.grant.handle == "" {
		t.endLocked(l.grant.session)
	}
}

// clientPath returns the request's path as the client wrote it, before any http.StripPrefix.
func clientPath(r *http.Request) string {
	if u, err := url.ParseRequestURI(r.RequestURI); err == nil {
		return u.EscapedPath()
	}
	return r.URL.EscapedPath()
}

func clientScheme(r *http.Request) string {
	if forwarded := r.Header.Get(protoHeader); r.TLS != nil || forwarded == "https" || forwarded == "wss" {
		return "https"
	}
	return "http"
}

// handlePrefix returns the URL that a handle completes, for a request to /ws or /mcp.
func handlePrefix(r *http.Request) string {
	path := clientPath(r)
	return clientScheme(r) + "://" + r.Host + path[:strings.LastIndexByte(path, '/')+1] + "mcp/"
}
