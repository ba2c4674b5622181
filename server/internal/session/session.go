// Package session holds the sessions of every transport. It decides who gets one and who may reach it,
// when it ends, and how it comes back from the store. It speaks no protocol.
package session

import (
	"container/list"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
)

// A Role is what a caller's token shows it to be. Each may do all that those before it may.
type Role uint8

// The roles.
const (
	Anyone Role = iota
	Agent
	Trainer
)

// A Caller is the sender of a request.
type Caller struct {
	Env    *Env // the one in its URL
	Role   Role
	Header http.Header // those of its headers that mounted servers get
}

// An Env is a kind as one server serves it.
type Env struct {
	Kind    *envcore.Kind
	Spec    envcore.Spec // Kind.Spec would copy it for each request
	Options engine.Options

	// The table's mutex guards these.
	open       int
	done, live list.List // HTTP sessions that could give up their slots, least recently used first
}

// MCPServer returns the server for standard MCP clients. Call it for every message, even where the
// SDK has the server already: that brings middleware which the author has just added inside the step path.
func (env *Env) MCPServer() *mcp.Server { return engine.MCPServer(env.Kind, env.Options.Mode) }

// A Source is what made a session.
type Source uint8

// The sources.
const (
	FromSocket Source = iota // ends with its socket
	Temporary                // ends with its request, and no other can reach it
	FromReset                // POST /reset; a full server may take its slot
	FromCreate               // openenv/session/create
	FromMCP                  // a standard MCP client, which alone can reach it
	FromFork
)

// A Session is an engine's session with a slot in a Table.
type Session struct {
	*engine.Session
	ID       string
	Env      *Env
	Source   Source
	Recorder *store.Session // nil with no store

	Numbering sync.Mutex      // held while a request with a seq runs
	Receipt   journal.Receipt // of the last such request

	owner       Role   // who opened it
	savedHandle string // from the store; it works again once the session has a slot

	// The table's mutex guards these.
	users           int // requests in flight, and the socket
	socket          Socket
	access          *Access
	durable         bool // its client has asked for its id, so it outlives its socket
	endOnDetach     bool
	done            bool // the last reply ended the episode
	ended           bool
	lastUsed        time.Time
	presence        *presence     // nil until a socket attaches
	maker, lastUser *presence     // of a fork
	expiry          *time.Timer   // nil unless it is running
	evictAt         *list.Element // in Env.done or Env.live, if a full server may take its slot
}

func (s *Session) use() {
	s.users++
	s.keepSlot()
}

// keepSlot takes a session off the eviction lists.
func (s *Session) keepSlot() {
	if s.evictAt != nil {
		s.Env.done.Remove(s.evictAt) // only the list that has it acts
		s.Env.live.Remove(s.evictAt)
		s.evictAt = nil
	}
}

// Error returns the error of a request that has no session to run in.
func Error(message string) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeSession, Message: message}
}

func errCapacity(message string) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeCapacity, Message: message, RetryAfterSeconds: 1}
}

// AsError returns an error of Session.Do in the form that goes over the wire.
func AsError(err error) *envcore.Error {
	if e, ok := errors.AsType[*envcore.Error](err); ok {
		return e
	}
	return &envcore.Error{Code: envcore.CodeExecution, Message: "the request did not run: " + err.Error()}
}

// A Socket is the WebSocket that a session is attached to. The table's mutex is held in its methods.
type Socket interface {
	Displace()              // another socket has taken the session over
	Silence() time.Duration // how long ago the client was last heard from
}

// Attach gives a session that the caller has acquired to a socket, which must then Detach in place of Release.
func (t *Table) Attach(s *Session, c Socket, takeover bool) *envcore.Error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket != nil && takeover {
		s.socket.Displace()
	} else if s.socket != nil {
		return t.refuseTaken(s)
	}
	s.socket, s.done = c, false // the socket may reset it, unseen by the table
	if s.presence == nil {
		s.presence = new(presence)
	}
	s.presence.left = time.Time{}
	return nil
}

// AcquireForBatch is Acquire for a session of any environment that no socket but c, whose session is own, is attached to.
// Unless mayRecover, it returns nil and no error for a session that it would have to look for in the store.
func (t *Table) AcquireForBatch(role Role, id string, c Socket, own *Session, mayRecover bool) (*Session, *envcore.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !mayRecover && t.config.Store != nil && t.byID[id] == nil {
		return nil, nil
	}
	s, err := t.acquireLocked(Caller{Role: role}, id)
	if err != nil {
		return nil, err
	} else if s.socket != nil && s.socket != c {
		return nil, t.refuseTaken(s)
	}
	s.done = false
	s.noteUse(own)
	return s, nil
}

func (t *Table) refuseTaken(s *Session) *envcore.Error {
	t.releaseLocked(s, time.Now())
	return Error("the session is attached to another socket")
}

// Detach parts a session from its socket. With closing, the client has asked to end it.
func (t *Table) Detach(s *Session, c Socket, closing bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket == c { // or else it was displaced
		s.socket, s.presence.left = nil, time.Now()
		if (s.Source == FromSocket && !s.durable) || s.endOnDetach || (closing && s.Source != FromCreate) {
			t.endLocked(s)
		}
	}
	t.releaseLocked(s, time.Now())
}

// EndWhenDetached ends a session now, or when its socket leaves. It reports whether it has ended.
func (t *Table) EndWhenDetached(s *Session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket != nil {
		s.endOnDetach = true
	} else {
		t.endLocked(s)
	}
	return s.ended
}

// IdleFor returns how long ago a session's client was last heard from.
func (t *Table) IdleFor(s *Session) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket != nil {
		return s.socket.Silence()
	} else if s.users > 0 || s.ended {
		return 0
	}
	return time.Since(s.lastUsed)
}
