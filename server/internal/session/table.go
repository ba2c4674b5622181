package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/server/internal/metrics"
)

// Config holds a table's settings, most of which server.Config describes.
type Config struct {
	Envs        []*Env
	MaxSessions int
	IdleTimeout time.Duration
	Replica     string
	Peers       map[string]string
	Store       *store.Store // nil if nothing is recorded
	Metrics     *metrics.Metrics
	Logger      *slog.Logger
}

// A Table holds a server's sessions. Whoever opens or acquires one must release it. Until then it can't expire.
type Table struct {
	config      Config
	temporaries atomic.Uint64
	draining    atomic.Bool    // set under the mutex
	cleanup     sync.WaitGroup // counts open sockets, and sessions until their instances have closed

	mu          sync.Mutex
	byID        map[string]*Session
	handles     map[string]*Access
	mcpSessions map[string]*MCPSession
	sockets     map[Conn]struct{}
	closed      bool

	// A session in either of these is not to be loaded from the store.
	recovering, ending map[string]bool
	recovered          sync.Cond // signalled when recovering shrinks
}

// NewTable returns an empty table.
func NewTable(config Config) *Table {
	t := &Table{
		config: config, byID: map[string]*Session{}, sockets: map[Conn]struct{}{},
		handles: map[string]*Access{}, mcpSessions: map[string]*MCPSession{},
		recovering: map[string]bool{}, ending: map[string]bool{},
	}
	t.recovered.L = &t.mu
	gauge := func(name, help string, labels map[string]string, read func() int) {
		config.Metrics.Gauge(name, help, labels, func() float64 {
			t.mu.Lock()
			defer t.mu.Unlock()
			return float64(read())
		})
	}
	for _, env := range config.Envs {
		gauge("gymd_sessions", "Sessions that are open.", map[string]string{"env": env.Spec.Name}, func() int { return env.open })
	}
	gauge("gymd_max_sessions", "The most sessions that the server takes.", nil, func() int { return config.MaxSessions })
	gauge("gymd_sockets", "WebSockets that are open.", nil, func() int { return len(t.sockets) })
	return t
}

// NewID returns a session id, an MCP session id or a handle.
func (t *Table) NewID() string { return t.Qualify(rand.Text()) }

// Qualify puts this replica's name, if it has one, in front of an id.
func (t *Table) Qualify(id string) string {
	if t.config.Replica == "" {
		return id
	}
	return t.config.Replica + "." + id
}

// Unqualify undoes Qualify. The rest of the id may have dots of its own.
func (t *Table) Unqualify(id string) string {
	if t.config.Replica == "" {
		return id
	}
	return strings.TrimPrefix(id, t.config.Replica+".")
}

// ReplicaOf returns the name of the replica that qualified an id.
func ReplicaOf(id string) string {
	if replica, _, ok := strings.Cut(id, "."); ok {
		return replica
	}
	return ""
}

// newSession returns a session that has no slot yet. The caller is its first user.
func (t *Table) newSession(c Caller, from Source, id string) *Session {
	s := &Session{ID: id, Env: c.Env, Source: from, owner: c.Role, users: 1, durable: from == FromFork}
	opts := c.Env.Options
	if t.config.Store != nil {
		s.Recorder = t.config.Store.NewSession(s.storedInfo())
		opts.Recorder = s.Recorder
	}
	s.Session = engine.NewSession(c.Env.Kind, opts)
	return s
}

// Open takes a slot for a new session.
func (t *Table) Open(c Caller, from Source) (*Session, *envcore.Error) {
	var id string
	if from == Temporary { // Acquire refuses it, so its id need be no secret
		id = strconv.FormatUint(t.temporaries.Add(1), 36)
	} else {
		id = t.NewID()
	}
	s := t.newSession(c, from, id)
	if err := t.admit(c.Role, s); err != nil {
		return nil, err
	}
	return s, nil
}

// Acquire finds a session, in the table or the store. For a caller with no Env, it may belong to any.
func (t *Table) Acquire(c Caller, id string) (*Session, *envcore.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.acquireLocked(c, id)
}

// acquireLocked lets go of the mutex while it recovers a session.
func (t *Table) acquireLocked(c Caller, id string) (*Session, *envcore.Error) {
	if t.closed { // the session may be back after a restart
		return nil, t.errDraining()
	}
	if t.byID[id] == nil {
		if err := t.recover(c.Role, id, false); err != nil {
			return nil, err
		}
	}
	s := t.byID[id]
	if s == nil || s.Source == Temporary || c.Role < s.owner {
		if owner := ReplicaOf(id); owner != t.config.Replica && t.config.Peers[owner] != "" {
			return nil, Error("the session lives on replica " + owner + ", and a batch reaches only those of its socket's replica: attach to one of them with /ws?session_id=ID")
		}
		return nil, Error("there is no such session: it was closed, was idle for too long, or gave up its slot on a full server")
	}
	if c.Env != nil && s.Env != c.Env {
		return nil, Error(fmt.Sprintf("the session belongs to environment %s: use the routes under /%[1]s/", s.Env.Spec.Name))
	}
	s.use()
	return s, nil
}

// Release ends the caller's use of sessions.
func (t *Table) Release(sessions ...*Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for _, s := range sessions {
		t.releaseLocked(s, now)
	}
}

func (t *Table) releaseLocked(s *Session, now time.Time) {
	if s.users--; s.users > 0 || s.ended {
		return
	}
	if s.Source == Temporary {
		t.endLocked(s)
		return
	}
	s.lastUsed = now
	if s.expiry == nil {
		s.expiry = time.AfterFunc(t.config.IdleTimeout, func() { t.expire(s) })
	}
	if s.Source == FromReset && !s.durable {
		queue := &s.Env.live
		if s.done {
			queue = &s.Env.done
		}
		s.evictAt = queue.PushBack(s)
	}
}

// expire ends a session that has been idle for too long. Requests leave its timer alone, so it may be early.
func (t *Table) expire(s *Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.users > 0 || s.ended {
		s.expiry = nil
	} else if left := t.config.IdleTimeout - min(time.Since(s.lastUsed), s.maker.absence(), s.lastUser.absence()); left > 0 {
		s.expiry.Reset(left)
	} else {
		t.endLocked(s)
	}
}

// Run runs a request, and notes whether the session could now give up its slot.
func (t *Table) Run(ctx context.Context, s *Session, req engine.Request) (engine.Outcome, *envcore.Error) {
	if req.Op == engine.OpReset {
		if refused := t.AdmitEpisode(s); refused != nil {
			return engine.Outcome{}, refused
		}
	}
	out, err := s.Do(ctx, req)
	var failure *envcore.Error
	if err != nil {
		if failure = AsError(err); failure.Code == envcore.CodeSession && t.Closed() {
			failure = t.errDraining() // the session may be back after a restart
		}
	}
	if s.Source == FromReset && (failure == nil || failure.Fault) {
		t.mu.Lock()
		defer t.mu.Unlock()
		s.done = out.Done || failure != nil
	}
	return out, failure
}

// End ends a session. Its users must still release it.
func (t *Table) End(s *Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(s)
}

// endLocked frees the slot and refuses requests at once. The instance closes aside, since the author's code may hang.
func (t *Table) endLocked(s *Session) {
	if s.ended {
		return
	}
	s.ended = true
	s.Refuse()
	s.keepSlot()
	if s.expiry != nil {
		s.expiry.Stop()
	}
	t.revokeAccess(s)
	delete(t.byID, s.ID)
	s.Env.open--
	forget := s.Recorder != nil && !t.closed // after a shutdown it can be recovered
	if forget {
		t.ending[s.ID] = true
	} else if s.TryClose() {
		t.cleanup.Done()
		return
	}
	go func() {
		defer t.cleanup.Done()
		if forget {
			s.Recorder.Forget()
			t.mu.Lock()
			delete(t.ending, s.ID)
			t.mu.Unlock()
		}
		if err := s.Close(); err != nil {
			t.config.Logger.Warn("closing an instance failed", "env", s.Env.Spec.Name, "error", err)
		}
	}()
}

// List returns the open sessions, in an order that lasts.
func (t *Table) List() []*Session {
	t.mu.Lock()
	sessions := slices.Collect(maps.Values(t.byID))
	t.mu.Unlock()
	slices.SortFunc(sessions, func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
	return sessions
}
