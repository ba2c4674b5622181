package session

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
)

// maxMCPSessions is how many MCP sessions may be open on one agent_url. One more ends the oldest.
const maxMCPSessions = 16

// Access lets standard MCP clients call a session's tools, until it is reset or ends. A session has one at most.
type Access struct {
	Session *Session
	Agent   *engine.Agent
	Context context.Context // ends when the access is revoked

	cancel      context.CancelFunc
	handle      string        // the secret in agent_url; empty if the session is one client's own
	mcpSessions []*MCPSession // oldest first; guarded by the table's mutex
}

// An MCPSession is what a standard MCP client opens with initialize. Several may share one Session.
type MCPSession struct {
	ID      string
	Access  *Access
	Stream  mcp.Connection  // set for the SSE transport
	Context context.Context // ends with the MCP session
	cancel  context.CancelFunc
}

// newAccess replaces the session's Access. The mutex is held.
func (t *Table) newAccess(s *Session, handle string) *Access {
	t.revokeAccess(s)
	access := &Access{Session: s, Agent: s.NewAgent(), handle: handle}
	access.Context, access.cancel = context.WithCancel(context.Background())
	s.access = access
	if handle != "" {
		t.handles[handle] = access
	}
	if s.ended {
		t.revokeAccess(s)
	}
	return access
}

// revokeAccess closes all that was opened through the session's Access. The mutex is held.
func (t *Table) revokeAccess(s *Session) {
	if access := s.access; access != nil {
		for _, m := range access.mcpSessions {
			delete(t.mcpSessions, m.ID)
		}
		delete(t.handles, access.handle)
		access.cancel()
		s.access, access.mcpSessions = nil, nil
	}
}

// OpenForAgent opens a session that belongs to one MCP client. The caller must release it.
func (t *Table) OpenForAgent(c Caller, from Source) (*Access, *envcore.Error) {
	s, err := t.Open(c, from)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.newAccess(s, ""), nil
}

// Share returns the handle, which is the secret in agent_url, of the session's current episode, and starts
// recording its steps. With a store, the session and the handle then outlive a restart.
// With durable, the session outlives its socket.
func (t *Table) Share(s *Session, durable bool) (string, *envcore.Error) {
	if s.Env.Options.Mode == envcore.Simulation {
		s.Record()
	}
	t.mu.Lock()
	if t.closed { // that has revoked the access, and a new handle would displace the one in the store
		t.mu.Unlock()
		return "", t.errDraining()
	}
	s.durable = s.durable || durable
	access := s.access
	if access == nil || access.Agent.Revoked() {
		access = t.newAccess(s, t.NewID())
	}
	t.mu.Unlock()
	if s.Recorder == nil {
		return access.handle, nil
	}
	if err := s.Recorder.KeepHandle(access.handle, access.Agent.Resets()); err != nil {
		return "", errNotRecorded("session", err, true)
	}
	return access.handle, nil
}

// AcquireHandle is Acquire for the session that has a handle.
func (t *Table) AcquireHandle(handle string) (*Access, *envcore.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, t.errDraining()
	}
	if t.handles[handle] == nil && t.config.Store != nil {
		t.mu.Unlock()
		id, err := t.config.Store.SessionOf(handle)
		if t.mu.Lock(); err != nil {
			return nil, errCapacity("the store can't be read: try again in a second")
		} else if id != "" {
			if refused := t.recover(Agent, id, true); refused != nil {
				return nil, refused
			}
		}
	}
	access := t.handles[handle]
	if access != nil && access.Agent.Revoked() {
		t.revokeAccess(access.Session)
	} else if access != nil {
		access.Session.use()
		return access, nil
	}
	return nil, Error("no episode has this URL: it is over, or never was")
}

// AcquireMCP returns an MCP session, whose Session the caller must release, or nil. The request must come the way
// that it was opened: through the same handle, or else with no lesser role on the same environment.
func (t *Table) AcquireMCP(c Caller, id string, shared *Access) *MCPSession {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.mcpSessions[id]
	if m == nil {
		return nil
	}
	s := m.Access.Session
	if m.Access != shared && (shared != nil || m.Access.handle != "" || s.Env != c.Env || c.Role < s.owner) {
		return nil
	}
	s.use()
	return m
}

// AddMCP registers an MCP session. Its context is already over if the access was revoked meanwhile.
func (t *Table) AddMCP(access *Access, id string, stream mcp.Connection) *MCPSession {
	m := &MCPSession{ID: id, Access: access, Stream: stream}
	m.Context, m.cancel = context.WithCancel(access.Context)
	t.mu.Lock()
	defer t.mu.Unlock()
	if access.Context.Err() == nil {
		if len(access.mcpSessions) == maxMCPSessions { // clients often leave without saying so
			t.endMCPLocked(access.mcpSessions[0])
		}
		t.mcpSessions[id], access.mcpSessions = m, append(access.mcpSessions, m)
	}
	return m
}

// EndMCP ends an MCP session, and the gymd session too if it was that client's own.
func (t *Table) EndMCP(m *MCPSession) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endMCPLocked(m)
}

func (t *Table) endMCPLocked(m *MCPSession) {
	delete(t.mcpSessions, m.ID)
	m.Access.mcpSessions = slices.DeleteFunc(m.Access.mcpSessions, func(other *MCPSession) bool { return other == m })
	m.cancel()
	if m.Access.handle == "" {
		t.endLocked(m.Access.Session)
	}
}
