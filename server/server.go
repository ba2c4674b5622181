// Package server serves environments over OpenEnv's protocol and MCP.
//
// A [Server] is an [http.Handler], so it fits into any Go service. For a program
// with the flags of gymd serve, see package cli.
package server

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
)

// A Server holds the sessions of one or more environments, and routes requests to them.
type Server struct {
	config   Config
	mux      *http.ServeMux
	sessions *table
	store    *store.Store     // nil if nothing is recorded
	sandbox  *sandbox.Sandbox // nil if nothing runs code
	executor envcore.Executor // the sandbox, counted
	grader   *mathverify.Grader
	budget   *budget
	metrics  *metrics
	peers    *peers

	forwardedHeaders []string // those of a caller that mounted servers get
}

// An environment is a kind as one server serves it.
type environment struct {
	*Server
	kind       *envcore.Kind
	streamable streamable
	observer   *observer

	// The table's mutex guards these.
	open       int
	done, live list.List // HTTP sessions that could give up their slots, least recently used first
}

// New returns a server for the given environments. The first is at the root, and each
// is also under /NAME/. Call [Server.Close] to end its sessions.
func New(config Config, kinds ...*envcore.Kind) (*Server, error) {
	if err := errors.Join(config.check(), checkNames(kinds)); err != nil {
		return nil, err
	}
	s := &Server{config: config.withDefaults(), mux: http.NewServeMux(), metrics: newMetrics()}
	s.sessions = newTable(s.config, s.metrics)
	s.budget = &budget{limit: s.config.MaxBufferedBytes, onCut: s.metrics.slowPeers.Inc, inTransit: map[*claim]struct{}{}}
	s.peers = newPeers(s)
	s.grader = mathverify.New(config.Sandbox, s.config.Logger)
	if config.CodeMode || slices.ContainsFunc(kinds, func(k *envcore.Kind) bool { return k.Spec().RunsCode }) {
		if err := s.startSandbox(); err != nil {
			return nil, err
		}
	}
	if s.config.Mode != envcore.Production { // which runs no rubric
		for _, kind := range kinds {
			if err := s.grader.Prepare(kind); err != nil {
				return nil, errors.Join(err, s.Close())
			}
		}
	}
	if config.Store != "" {
		var err error
		if s.store, err = store.Open(config.Store); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	for i, kind := range kinds {
		env := &environment{Server: s, kind: kind, observer: s.metrics.observer(kind.Name())}
		s.forwardedHeaders = append(s.forwardedHeaders, driver.Reveal(kind).ForwardedHeaders...)
		env.streamable = newStreamable(env)
		s.sessions.envs = append(s.sessions.envs, env)
		env.mount("/" + kind.Name())
		if i == 0 {
			env.mount("")
		}
	}
	s.mux.HandleFunc("/", s.notFound)
	s.metrics.watch(s)
	return s, nil
}

func (s *Server) startSandbox() (err error) {
	if limit := cmp.Or(s.config.Sandbox.Timeout, sandbox.DefaultTimeout); limit >= s.config.StepTimeout {
		return fmt.Errorf("--code-timeout (%v) must be below --step-timeout (%v), or an endless loop would count as a fault", limit, s.config.StepTimeout)
	}
	if s.sandbox, err = sandbox.New(s.config.Sandbox); err != nil {
		return err
	}
	s.executor = &countingExecutor{s.sandbox, s.metrics.sandboxes}
	if s.sandbox.Tier() == sandbox.Unconfined {
		s.config.Logger.Warn("code runs unconfined, with this server's own rights", "python", s.sandbox.Python())
	} else {
		s.config.Logger.Info("code runs in a sandbox", "tier", s.sandbox.Tier(), "python", s.sandbox.Python())
	}
	return nil
}

func (env *environment) sessionOptions() engine.Options {
	c := &env.config
	return engine.Options{
		Mode: c.Mode, StepTimeout: c.StepTimeout, MaxSteps: c.MaxSteps,
		CodeMode: c.CodeMode, Executor: env.executor, Grader: env.grader, Logger: c.Logger, Observer: env.observer,
	}
}

func checkNames(kinds []*envcore.Kind) error {
	if len(kinds) == 0 {
		return errors.New("there is no environment to serve")
	}
	for i, kind := range kinds {
		name := kind.Name()
		if slices.ContainsFunc(kinds[:i], func(k *envcore.Kind) bool { return k.Name() == name }) {
			return fmt.Errorf("two environments are named %q", name)
		}
		if slices.Contains(reservedSegments, name) {
			return fmt.Errorf("an environment can't be named %q, as /%s is a route", name, name)
		}
	}
	return nil
}

// ServeHTTP serves one request. A WebSocket lives on after it returns.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 { // net/http lifts it at the body's end
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferPatience))
	}
	if s.admitHost(w, r) && s.admitOrigin(w, r) {
		s.mux.ServeHTTP(w, r)
	}
}

// Close ends every session and socket, which [http.Server.Shutdown] does not, and
// refuses new ones. It waits three seconds at most for instances and clients to close, and
// flushes the store. To let running episodes finish, call [Server.Drain] first.
func (s *Server) Close() error {
	err := s.sessions.shutDown()
	s.peers.close()
	s.grader.Close()
	if s.sandbox != nil {
		err = errors.Join(err, s.sandbox.Close())
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	return err
}
