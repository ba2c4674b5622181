// Package mount makes the tools of outside MCP servers the tools of an environment.
//
// [Open] the servers, and put [Mount.Tools] in a Spec beside any tools of your own. Nothing
// is needed in Reset or Close: each episode gets its own process or session of each server, its
// upstream, which lasts until the last step has been scored. A refused reset keeps the old one.
//
// # Errors
//
// A tool that fails, with isError or with a JSON-RPC error, is an observation. So is a call that passes
// [Server.CallTimeout], has a result of over 16 MiB or crashes a command, if the upstream still answers
// or can be replaced. An upstream that can't be started, was dead before the call, is killed from outside,
// fails with an HTTP status or has lost the session is a fault with [envcore.ReasonUpstream]. The next reset
// gets a fresh one. An agent that cancels its own call causes no fault: the upstream is told, and keeps
// whatever the call has changed.
//
// The step's clock stands still during starts and calls, which have limits of their own.
//
// # State
//
// A fresh upstream is only as fresh as the server makes it. A command that keeps its state in files
// needs [EpisodeDir]. A server at a URL must keep its state by session, or by the header X-Session-Id,
// which is random for each episode and opens nothing on gymd. Open logs a warning if a URL has no sessions.
//
// An upstream can't be cloned, and learns the episode's seed only through [Server.ResetTool]. So
// forking and recovery work only by replay, if the Spec says Replayable, and never with [Server.ForwardHeaders].
package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/process"
)

// ErrStateLost is what [Mount.Call] returns once the policy has hung or crashed the episode's own upstream, since
// the one that replaces it shows nothing of what the episode did before. It is no fault. A rubric should give the
// part that needs the server its worst value. If a rubric returns the error, the whole of its score is 0.
var ErrStateLost = driver.ErrStateLost

// Options apply to all the servers of a [Mount]. The zero value is ready to use.
type Options struct {
	// Approver is asked before each call that [Server.RequireApproval] selects.
	Approver Approver

	// ApprovalTimeout is how long the approver has. Zero means ten minutes.
	ApprovalTimeout time.Duration

	// BuiltinLabels lists which of the labels code_interpreter, container and browser take
	// over the built-in tool of that name. Otherwise they are labels like any other.
	//
	// The tools of container and browser appear as container.exec, browser.search and so on. Of
	// code_interpreter, the tool that needs only a string named code appears as python, with the
	// aliases of [envcore.PythonTool]. If several fit, it is the one named python.
	BuiltinLabels []string

	// Logger hears what was mounted, and of upstreams that fail outside a step. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Mount is a set of running servers. It is safe for concurrent use, and may serve several kinds.
type Mount struct {
	listing //nolint:unused // driver.Reveal reaches it
	opts    Options
	servers []*mounted
	tools   []envcore.ToolDef
	group   *process.Group
}

// listing gives environment files all of the servers' tools. Those that are offered come in the order of [Mount.Tools].
type listing = driver.Hidden[[]mcpconn.MountedTool] //nolint:unused // as above

// A mounted is one server of a Mount.
type mounted struct {
	Server
	index     int
	catalog   map[string]*tool // by the server's own names
	taskTools []string         // not in the catalog, as they can be called only as MCP tasks

	group     *process.Group // has the upstreams of all the Mount's servers
	log       *slog.Logger
	noise     *mcpconn.NoiseLog
	unpaid    sync.Once         // warns of a reward that was sent and not paid
	quitPays  sync.Once         // warns of a loss that is worse than no result
	transport mcpconn.Transport // as the first upstream found it
	python    *hosted.Host      // forks the upstreams of a Python server

	spares *process.Spares[*upstream] // has room for none if the server is shared or gets forwarded headers
	shared process.Pool[*upstream]    // has one slot, which an episode holds only while it joins

	traffic traffic
	turns   *semaphore.Weighted // of a shared server: a call takes one, or all to be alone
	outage  outage
}

// Open checks the servers, starts each once to read its tools, and fills their pools in the
// background. The tools are fixed from then on. ctx limits only the opening, as does a minute for
// each start. The error names each server and setting that is wrong.
func Open(ctx context.Context, opts Options, servers ...Server) (*Mount, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	opts.ApprovalTimeout = cmp.Or(opts.ApprovalTimeout, 10*time.Minute)
	m := &Mount{opts: opts, group: process.NewGroup(errors.New("the mount is closed"))}
	errs := []error{opts.check()}
	for i, server := range servers {
		s := &mounted{Server: server.canonical(), index: i}
		errs = append(errs, s.check(m.servers)...)
		s.initPool(m.group, opts.Logger.With("server", s.Label))
		m.servers = append(m.servers, s)
	}
	err := errors.Join(errs...)
	if err == nil {
		err = m.readCatalogs(ctx)
	}
	if err == nil {
		err = m.offerTools()
	}
	if err != nil {
		_ = m.Close() // it has no errors
		return nil, err
	}
	for _, s := range m.servers {
		s.spares.Refill()
	}
	return m, nil
}

func (m *Mount) readCatalogs(ctx context.Context) error {
	errs := make([]error, len(m.servers))
	var all sync.WaitGroup
	for i, s := range m.servers {
		all.Go(func() { errs[i] = s.readCatalog(ctx) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// Tools returns the tools that an agent is to see, for [envcore.Spec]. Arguments get the
// same lossless conversions as those of local tools, such as "3" for an integer.
func (m *Mount) Tools() []envcore.ToolDef { return slices.Clone(m.tools) }

// Call calls any tool of a server, by the server's own name for it, on the upstream of the episode that
// ctx belongs to. ctx must come from Reset, Step, a tool or a rubric. arguments is a struct, a map, JSON in a
// [json.RawMessage], or nil. The call is not a step: it is not counted, scored or recorded, needs no approval, and neither pays nor ends anything.
//
// A tool that failed gives an [*envcore.ToolError]. A fault ends the episode even if the caller drops it.
// In Reset or a rubric, a call that runs out of time or crashes the server is a fault. See also [ErrStateLost].
func (m *Mount) Call(ctx context.Context, label, tool string, arguments any) (_ *envcore.ToolResult, err error) {
	defer func() { engine.Fail(ctx, err) }()
	i := slices.IndexFunc(m.servers, func(s *mounted) bool { return s.Label == label })
	if i < 0 || m.servers[i].catalog[tool] == nil {
		return nil, envcore.Fault(fmt.Errorf("no mounted server %q has a tool %q", label, tool))
	}
	object, err := jsonx.Marshal(arguments)
	if jsonx.Absent(object) && err == nil {
		object = []byte("{}")
	}
	if err != nil || jsonx.Kind(object) != '{' {
		return nil, envcore.Fault(fmt.Errorf("the arguments for %q must be a JSON object: %w", tool, cmp.Or(err, fmt.Errorf("got a %T", arguments))))
	}
	raw, err := m.call(ctx, m.servers[i].catalog[tool], object, byEnvironment)
	if err != nil {
		return nil, err
	}
	result := new(envcore.ToolResult)
	if object, err = raw.AppendJSON(nil); err == nil { // only its JSON can tell a ToolResult that its value is wrapped
		err = result.UnmarshalJSON(object)
	}
	return result, envcore.Fault(err)
}

// Close ends all upstreams, with their children, and waits for them, which takes under
// a second. Episodes that still have one get a fault at their next call.
func (m *Mount) Close() error {
	m.group.Close()
	for _, s := range m.servers {
		if s.python != nil {
			_ = s.python.Close() // it has no errors
		}
	}
	return nil
}
