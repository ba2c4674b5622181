package server

import (
	"container/list"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
)

// A table holds the sessions of every transport, and decides when each ends.
type table struct {
	config  Config
	envs    []*environment
	metrics *metrics

	draining atomic.Bool // set under the mutex

	// cleanup counts open sockets, and sessions until their instances have closed.
	cleanup sync.WaitGroup

	mu      sync.Mutex
	byID    map[string]*session
	handles map[string]*grant
	links   map[string]*link
	sockets map[departing]struct{}
	closed  bool

	// A session in either of these is not to be loaded from the store.
	recovering map[string]chan struct{}
	ending     map[string]bool
}

// A source is what made a session.
type source uint8

const (
	fromSocket  source = iota // ends with its socket
	fromRequest               // temporary: ends with its request
	fromReset                 // POST /reset; a full server may take its slot
	fromCreate                // openenv/session/create
	fromMCP                   // a standard MCP client, which alone can reach it
	fromFork
)

type session struct {
	*engine.Session
	id       string
	env      *environment
	source   source
	owner    audience       // whose credential opened it
	recorder *store.Session // nil with no store

	savedHandle string // from the store; it works again once the session has a slot

	numbering sync.Mutex // held while a request with a seq runs
	receipt   journal.Receipt

	// The table's mutex guards these.
	users       int // requests in flight, and the socket
	socket      *socket
	grant       *grant
	durable     bool // its client has asked for its id, so it outlives its socket
	endOnDetach bool
	done        bool // the last reply ended the episode
	ended       bool
	lastUsed    time.Time
	expiry      *time.Timer
	evictFrom   *list.List
	evictAt     *list.Element
}

func newTable(config Config, m *metrics) *table {
	return &table{
		config: config, metrics: m, byID: map[string]*session{}, sockets: map[departing]struct{}{},
		handles: map[string]*grant{}, links: map[string]*link{},
		recovering: map[string]chan struct{}{}, ending: map[string]bool{},
	}
}

// newSession returns a session that has no slot yet. The caller is its first user.
func newSession(c caller, from source, id string) *session {
	s := &session{id: id, env: c.environment, source: from, owner: c.who, users: 1, durable: from == fromFork}
	opts := c.sessionOptions()
	if c.store != nil {
		s.recorder = c.newRecorder(s)
		opts.Recorder = s.recorder
	}
	s.Session = engine.NewSession(c.kind, opts)
	return s
}

// open takes a slot for a new session. The caller is its first user, and must release it.
func (t *table) open(c caller, from source) (*session, *envcore.Error) {
	s := newSession(c, from, t.newID())
	if err := t.admit(c.who, s); err != nil {
		return nil, err
	}
	return s, nil
}

// openMany is open for n forks: all of them, or none.
func (t *table) openMany(c caller, n int) ([]*session, *envcore.Error) {
	sessions := make([]*session, n)
	for i := range sessions {
		sessions[i] = newSession(c, fromFork, t.newID())
	}
	return sessions, t.admit(c.who, sessions...)
}

// admit gives slots to new sessions of one environment.
func (t *table) admit(who audience, sessions ...*session) *envcore.Error {
	env, n := sessions[0].env, len(sessions)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || (t.draining.Load() && sessions[0].source != fromFork) { // a fork has passed admitEpisode
		return t.errDraining()
	}
	for limit := env.kind.Spec().MaxSessions; limit > 0 && env.open+n > limit; {
		if n > limit || !t.evict(who, env) {
			return t.errFull("environment "+env.kind.Name(), env.open, limit, "close a session")
		}
	}
	for limit := t.config.MaxSessions; len(t.byID)+n > limit; {
		if n > limit || !t.evict(who, t.envs...) {
			return t.errFull("the server", len(t.byID), limit, "close a session, or raise --max-sessions")
		}
	}
	for _, s := range sessions {
		if t.byID[s.id] = s; s.savedHandle != "" {
			t.newGrant(s, s.savedHandle)
		}
	}
	env.open += n
	t.cleanup.Add(n)
	return nil
}

func (t *table) errFull(what string, active, limit int, fix string) *envcore.Error {
	t.metrics.refusedFull.Inc()
	err := errCapacity(fmt.Sprintf("%s is at capacity, with %d of %d sessions: %s", what, active, limit, fix))
	err.ActiveSessions, err.MaxSessions = active, limit
	return err
}

func errCapacity(message string) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeCapacity, Message: message, RetryAfterSeconds: 1}
}

// evict ends one HTTP session: one that is done, or else one that has been left alone.
// These are all trainers', so an agent gets none.
func (t *table) evict(who audience, envs ...*environment) bool {
	if who < trainers {
		return false
	}
	var stalest *session
	for _, env := range envs {
		if e := env.done.Front(); e != nil {
			t.endLocked(e.Value.(*session))
			return true
		}
		if e := env.live.Front(); e != nil {
			if s := e.Value.(*session); stalest == nil || s.lastUsed.Before(stalest.lastUsed) {
				stalest = s
			}
		}
	}
	if stalest == nil || time.Since(stalest.lastUsed) < evictAfter {
		return false
	}
	t.endLocked(stalest)
	return true
}

// acquire finds a session and keeps it from expiring until it is released.
// For a caller with no environment, it may belong to any.
func (t *table) acquire(c caller, id string) (*session, *envcore.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed { // the session may be back after a restart
		return nil, t.errDraining()
	}
	if t.byID[id] == nil && t.envs[0].store != nil {
		t.mu.Unlock()
		err := t.recover(c.who, id, false)
		if t.mu.Lock(); err != nil {
			return nil, err
		}
	}
	s := t.byID[id]
	if s == nil || c.who < s.owner {
		if owner := t.envs[0].peers.ownerOf(id); owner != nil {
			return nil, errSession("the session lives on replica " + owner.name + ", and a batch reaches only those of its socket's replica: attach to one of them with /ws?session_id=ID")
		}
		return nil, errSession("there is no such session: it was closed, was idle for too long, or gave up its slot on a full server")
	}
	if c.environment != nil && s.env != c.environment {
		return nil, errSession(fmt.Sprintf("the session belongs to environment %s: use the routes under /%[1]s/", s.env.kind.Name()))
	}
	s.use()
	return s, nil
}

func errSession(message string) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeSession, Message: message}
}

func (s *session) use() {
	s.users++
	s.keep()
}

// keep takes a session off the eviction lists.
func (s *session) keep() {
	if s.evictAt != nil {
		s.evictFrom.Remove(s.evictAt)
		s.evictFrom, s.evictAt = nil, nil
	}
}

func (t *table) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseLocked(s)
}

func (t *table) releaseLocked(s *session) {
	if s.users--; s.users > 0 || s.ended {
		return
	}
	if s.source == fromRequest {
		t.endLocked(s)
		return
	}
	s.lastUsed = time.Now()
	if s.expiry == nil {
		s.expiry = time.AfterFunc(t.config.IdleTimeout, func() { t.expire(s) })
	} else {
		s.expiry.Reset(t.config.IdleTimeout)
	}
	if s.source == fromReset && !s.durable {
		if s.evictFrom = &s.env.live; s.done {
			s.evictFrom = &s.env.done
		}
		s.evictAt = s.evictFrom.PushBack(s)
	}
}

// setDone records whether a session that is in use has finished its episode.
func (t *table) setDone(s *session, done bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.done = done
}

func (t *table) outliveSocket(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.durable = true
}

func (t *table) expire(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.users == 0 && time.Since(s.lastUsed) >= t.config.IdleTimeout {
		t.endLocked(s)
	}
}

func (t *table) end(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(s)
}

// endWhenDetached ends a session now, or when its socket leaves. It reports whether it has ended.
func (t *table) endWhenDetached(s *session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket != nil {
		s.endOnDetach = true
	} else {
		t.endLocked(s)
	}
	return s.ended
}

// endLocked frees the slot at once. The instance closes aside, since the author's code may hang.
func (t *table) endLocked(s *session) {
	if s.ended {
		return
	}
	s.ended = true
	s.keep()
	if s.expiry != nil {
		s.expiry.Stop()
	}
	t.revokeGrant(s)
	delete(t.byID, s.id)
	s.env.open--
	forget := s.recorder != nil && !t.closed // after a shutdown it can be recovered
	if forget {
		t.ending[s.id] = true
	} else if s.TryClose() {
		t.cleanup.Done()
		return
	}
	go func() {
		defer t.cleanup.Done()
		if forget {
			s.recorder.Forget()
			t.mu.Lock()
			delete(t.ending, s.id)
			t.mu.Unlock()
		}
		if err := s.Close(); err != nil {
			t.config.Logger.Warn("closing an instance failed", "env", s.env.kind.Name(), "error", err)
		}
	}()
}
