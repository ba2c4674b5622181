// Package server serves environments over OpenEnv's protocol and MCP.
//
// A [Server] is an [http.Handler], so it fits into any Go service. For a program
// with the flags of gymd serve, see package cli.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/server/internal/agent"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/metrics"
	"github.com/gymd-dev/gymd/server/internal/replica"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
	"github.com/gymd-dev/gymd/server/internal/trainer"
)

// A Server holds the sessions of one or more environments, and routes requests to them.
type Server struct {
	config           Config
	forwardedHeaders []string // those of a caller that mounted servers get
	mux              *http.ServeMux
	envs             []*session.Env
	sessions         *session.Table
	peers            *replica.Peers
	agents           *agent.Handler
	trainers         *trainer.Handler
	metrics          *metrics.Metrics
	store            *store.Store     // nil if nothing is recorded
	sandbox          *sandbox.Sandbox // nil if nothing runs code
	grader           *mathverify.Grader
}

// New returns a server for the given environments. The first is at the root, and each
// is also under /NAME/. Call [Server.Close] to end its sessions.
func New(config Config, kinds ...*envcore.Kind) (*Server, error) {
	if err := errors.Join(config.check(), checkNames(kinds)); err != nil {
		return nil, err
	}
	c := config.withDefaults()
	s := &Server{config: c, mux: http.NewServeMux(), metrics: metrics.New(), grader: mathverify.New(c.Sandbox, c.Logger)}
	if err := s.openResources(kinds); err != nil {
		return nil, errors.Join(err, s.closeResources())
	}
	options := engine.Options{Mode: c.Mode, StepTimeout: c.StepTimeout, MaxSteps: c.MaxSteps, CodeMode: c.CodeMode, RequireReset: c.RequireReset, Grader: s.grader, Logger: c.Logger}
	if s.sandbox != nil {
		options.Executor = s.metrics.CountInterpreters(s.sandbox)
	}
	for _, kind := range kinds {
		options.Queues = new(engine.Queues)
		options.Observer = s.metrics.Observer(kind.Name())
		s.envs = append(s.envs, &session.Env{Kind: kind, Spec: kind.Spec(), Options: options})
		s.forwardedHeaders = append(s.forwardedHeaders, driver.Reveal(kind).ForwardedHeaders...)
	}

	budget := memory.NewBudget(c.MaxBufferedBytes, c.MaxMessageBytes, s.store != nil, s.metrics)
	s.sessions = session.NewTable(session.Config{
		Envs: s.envs, MaxSessions: c.MaxSessions, IdleTimeout: c.IdleTimeout, Replica: c.Replica, Peers: maps.Clone(c.Peers),
		Store: s.store, Metrics: s.metrics, Logger: c.Logger,
	})
	s.peers = replica.New(replica.Config{
		Replica: c.Replica, URLs: c.Peers, Tokens: map[session.Role]string{session.Trainer: c.Token, session.Agent: c.AgentToken},
		IdleTimeout: c.IdleTimeout, Sessions: s.sessions, Budget: budget, Metrics: s.metrics, Logger: c.Logger,
	})
	sockets := &socket.Server{Sessions: s.sessions, Budget: budget, IdleTimeout: c.IdleTimeout, Logger: c.Logger}
	s.agents = &agent.Handler{
		Sessions: s.sessions, Sockets: sockets, Peers: s.peers, Budget: budget,
		IdleTimeout: c.IdleTimeout, Logger: c.Logger, WithoutTokens: s.withoutTokens,
	}
	s.trainers = &trainer.Handler{
		Sessions: s.sessions, Sockets: sockets, Peers: s.peers, Budget: budget, Store: s.store,
		MaxSessions: c.MaxSessions, IdleTimeout: c.IdleTimeout, AnswerMCP: s.agents.AnswerDialect,
	}
	for _, env := range s.envs {
		s.trainers.EnvNames = append(s.trainers.EnvNames, env.Spec.Name)
		s.agents.AddEnv(env)
		s.mount("/"+env.Spec.Name, env)
	}
	s.mount("", s.envs[0])
	s.mux.HandleFunc("/", s.notFound)
	return s, nil
}

// openResources starts the sandbox, the grader and the store, each only if it is needed.
func (s *Server) openResources(kinds []*envcore.Kind) (err error) {
	if s.config.CodeMode || slices.ContainsFunc(kinds, func(k *envcore.Kind) bool { return k.Spec().RunsCode }) {
		err = s.startSandbox()
	}
	for _, kind := range kinds {
		if err == nil && s.config.Mode != envcore.Production { // which runs no rubric
			err = s.grader.Prepare(kind)
		}
	}
	if err != nil || s.config.Store == "" {
		return err
	}
	s.metrics.Gauge("gymd_store_lag_seconds", "Age of the oldest write that is not yet committed.", nil, func() float64 { return s.store.Lag().Seconds() })
	s.store, err = store.Open(s.config.Store)
	return err
}

func (s *Server) startSandbox() (err error) {
	if s.sandbox, err = sandbox.New(s.config.Sandbox); err != nil {
		return err
	}
	if s.sandbox.Tier() == sandbox.Unconfined {
		s.config.Logger.Warn("code runs unconfined, with this server's own rights", "python", s.sandbox.Python())
	} else {
		s.config.Logger.Info("code runs in a sandbox", "tier", s.sandbox.Tier(), "python", s.sandbox.Python())
	}
	return nil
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
		if isRoute(name) {
			return fmt.Errorf("an environment can't be named %q, as /%s is a route", name, name)
		}
	}
	return nil
}

// ServeHTTP serves one request. A WebSocket lives on after it returns.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 { // net/http lifts it at the body's end
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(httpx.Timeout))
	}
	if s.admitHost(w, r) && s.admitOrigin(w, r) {
		s.mux.ServeHTTP(w, r)
	}
}

// ServeStdio serves one session of the first environment to a desktop host, as standard
// MCP with one message on each line. The session needs no token and never expires.
//
// It returns when in or ctx ends, or the server is closed. A read of in may then still be waiting.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.agents.ServeStdio(ctx, s.envs[0], in, out)
}

// MetricsHandler returns the server's Prometheus metrics, for a listener of their own. It asks
// for no token. Simulation mode also serves them to trainers, at /metrics.
func (s *Server) MetricsHandler() http.Handler { return s.metrics.ForAdmins }

// Drain begins a shutdown. From now on /health gives 503, and new sessions are refused, as are new
// episodes that a restart would lose. It returns once the episodes that are running have ended, and
// the requests for other replicas. If ctx ends first, the error says what is left. [Server.Close] follows.
func (s *Server) Drain(ctx context.Context) error {
	running := s.sessions.Drain()
	for {
		episodes, relayed := running(), s.peers.InFlight.Load()
		if episodes == 0 && relayed == 0 {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%d episodes and %d connections to other replicas are not finished: %w", episodes, relayed, ctx.Err())
		}
	}
}

// Close ends every session and socket, which [http.Server.Shutdown] does not, and
// refuses new ones. It waits three seconds at most for instances and clients to close, and
// flushes the store. To let running episodes finish, call [Server.Drain] first.
func (s *Server) Close() error {
	err := s.sessions.Close()
	s.peers.Close()
	return errors.Join(err, s.closeResources())
}

func (s *Server) closeResources() (err error) {
	s.grader.Close()
	if s.sandbox != nil {
		err = s.sandbox.Close()
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	return err
}
