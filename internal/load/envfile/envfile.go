// Package envfile makes an environment of a YAML file that names MCP servers, tasks and a reward,
// or of the mcpServers JSON that MCP hosts take.
// docs/mounting.md has the format.
package envfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/load/hosted"
)

// Options are what the program decides, and a file can't.
type Options struct {
	// Approver decides on calls under require_approval. Without one, a file that has such a tool is refused.
	Approver mount.Approver

	// AskOnTerminal makes the process's terminal, if it has one, stand in for a nil Approver.
	AskOnTerminal bool

	// AskByDefault is for a person's own agent: a server that says nothing of approval needs it for every call.
	AskByDefault bool

	// BuiltinLabels are the labels whose servers may take over a built-in tool's name.
	BuiltinLabels []string

	// Python points to the interpreter of Python environments, which may be empty. It may be nil.
	Python *string

	// Logger defaults to [slog.Default].
	Logger *slog.Logger

	hosted hosted.Config // what the flags say of Python environments
}

func (o Options) logger() *slog.Logger { return cmp.Or(o.Logger, slog.Default()) }

// An Env is an environment, and the processes behind it.
type Env struct {
	Kind *envcore.Kind

	// RewardAlsoReads names what a file's reward reads beside an answer, if anything.
	RewardAlsoReads string

	isHosted bool
	closers  []func() error // each may be called again
}

// Close ends the environment's servers and workers. Close its sessions first.
// Calling it again does nothing.
func (e *Env) Close() error {
	var closing errgroup.Group
	for _, closer := range e.closers {
		closing.Go(closer)
	}
	return closing.Wait()
}

// IsPath reports whether a command-line argument names an environment file, and not an environment or a URL.
func IsPath(arg string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(arg))) && !strings.Contains(arg, "://")
}

// ErrUnknown is in the error of [Open] for an argument that is neither a file nor a kind's name.
var ErrUnknown = errors.New("unknown environment")

// Open returns the environment that a command-line argument names: a file, or one of kinds.
// If MCP_SERVER_URL is set, that server backs the built-in python of such a kind.
func Open(ctx context.Context, arg string, kinds []*envcore.Kind, opts Options) (*Env, error) {
	if IsPath(arg) {
		return Load(ctx, arg, opts)
	}
	var names []string
	for _, kind := range kinds {
		if kind.Name() == arg {
			return withPythonBackend(ctx, kind, opts)
		}
		names = append(names, kind.Name())
	}
	if hosted.IsTarget(arg) {
		return openHosted(ctx, arg, opts)
	}
	if _, err := os.Stat(arg); err == nil {
		return nil, fmt.Errorf("%s is not an environment file, nor a folder with openenv.yaml or server/app.py\n%s", arg, otherPaths)
	}
	names = append(names, "FILE.yaml", "mcp.json", "openenv:MODULE:NAME", "gymnasium:ID", "an OpenEnv folder")
	return nil, fmt.Errorf("%w %q: use %s", ErrUnknown, arg, joinOr(names))
}

// otherPaths says what to do with the files and folders that users most often give in place of an environment.
const otherPaths = `  for a data set, name an environment that grades it, as in math --tasks FILE
  for terminal tasks, use terminal --tasks FOLDER
  for a Python class, use openenv:MODULE:NAME
  for a folder with a YAML file, name that file
  for a Go environment, serve it with go run . in its folder`

// PythonHelp is the paragraph on Python environments in the help of each command that calls [Open].
const PythonHelp = `ENV may also be a Python environment: an OpenEnv folder, openenv:MODULE:NAME for a class,
a factory or an app, or gymnasium:ID. It runs in --python, or else in the folder's own .venv,
or else in python3.`

// Envs are environments that close together.
type Envs []*Env

// OpenAll is [Open] for each argument. After an error none is left open.
func OpenAll(ctx context.Context, args []string, kinds []*envcore.Kind, opts Options) (all Envs, err error) {
	for _, arg := range args {
		env, err := Open(ctx, arg, kinds, opts)
		if err != nil {
			return nil, errors.Join(err, all.Close())
		}
		all = append(all, env)
	}
	if h := opts.hosted; (h.Replayable != nil || h.IllegalMove != nil || h.MemoryBytes != 0) && !slices.ContainsFunc(all, func(e *Env) bool { return e.isHosted }) {
		return nil, errors.Join(errors.New("--replayable, --illegal-move and --session-memory are for Python environments, and none is named"), all.Close())
	}
	return all, nil
}

// Kinds returns the kind of each environment.
func (all Envs) Kinds() (kinds []*envcore.Kind) {
	for _, env := range all {
		kinds = append(kinds, env.Kind)
	}
	return kinds
}

// Close closes them all at once.
func (all Envs) Close() error {
	var whole Env
	for _, env := range all {
		whole.closers = append(whole.closers, env.Close)
	}
	return whole.Close()
}

// Load reads a file, and starts what it names. ctx bounds only the start.
// An error about the file begins with FILE:LINE, and leaves nothing running.
func Load(ctx context.Context, path string, opts Options) (*Env, error) {
	f, err := parseFile(path, "")
	if err != nil {
		return nil, err
	}
	for _, warning := range f.warnings {
		opts.logger().Warn(warning.Error())
	}
	l := &loader{file: f, Options: opts}
	kind, err := l.define(ctx)
	env := &Env{Kind: kind, RewardAlsoReads: l.alsoReads(), isHosted: f.environment != nil, closers: l.closers}
	if err != nil {
		return nil, errors.Join(err, env.Close())
	}
	return env, nil
}

// ErrNoApprover is what [Load] returns with AskByDefault, if a server needs approval and there is no Approver.
var ErrNoApprover = errors.New("there is nobody to approve calls")
