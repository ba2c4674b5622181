// Package hosted runs Python environments, unmodified, as a second driver under the engine.
//
// A warm parent imports the environment once, and forks a process for each session. The
// environment is the user's own code, so it is not confined. python/gymd_host.py has the protocol.
package hosted

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/secret"
)

//go:embed python/*.py
var sources embed.FS

const (
	startTimeout       = 5 * time.Minute // allows for slow imports
	defaultMemoryBytes = 2 << 30
)

// A Config names a Python environment and says how to run it.
type Config struct {
	// Target is a folder with openenv.yaml, openenv:MODULE:NAME or gymnasium:ID.
	Target string

	// Python is the interpreter. The default is a folder's own .venv, or else python3.
	Python string

	// Arguments is a JSON object of keyword arguments for the class, the factory or gymnasium.make.
	Arguments json.RawMessage

	// Dir is where relative paths and modules are found. Env adds to this process's variables.
	Dir string
	Env map[string]string

	// Replayable is [envcore.Spec.Replayable]. If it is nil, only Gymnasium's environments are.
	Replayable *bool

	// IllegalMove names the exception classes by which step refuses an action. Any other is a fault.
	IllegalMove []string

	// MemoryBytes is what a session may add to the warm parent's memory. The default is 2 GiB.
	MemoryBytes int64

	// ResetWith maps keyword arguments of reset to the fields of the episode's task.
	ResetWith map[string]string

	// Conceal takes secrets out of logs and errors.
	Conceal secret.Hider

	// Logger gets what the environment prints.
	Logger *slog.Logger
}

// IsTarget reports whether a command-line argument names a Python environment.
func IsTarget(arg string) bool {
	for _, sign := range []string{"openenv.yaml", "server/app.py"} {
		if _, err := os.Stat(filepath.Join(arg, sign)); err == nil {
			return true
		}
	}
	return strings.HasPrefix(arg, "openenv:") || strings.HasPrefix(arg, "gymnasium:")
}

// A Host is a warm parent that has imported an environment. It is that environment's driver.
type Host struct {
	config Config
	about  description

	starting *process.Queue // guards the fields below
	parent   *process.Parent
	closed   bool
}

// Start imports the environment. Call [Host.Close] when its sessions are closed.
func Start(ctx context.Context, config Config) (*Host, error) {
	if own := filepath.Join(config.Target, ".venv", "bin", "python"); config.Python == "" {
		if !filepath.IsAbs(own) {
			own = filepath.Join(config.Dir, own)
		}
		if _, err := os.Stat(own); err == nil {
			config.Python = own
		}
	}
	var err error
	if config.Python, err = findInterpreter(cmp.Or(config.Python, "python3")); err != nil {
		return nil, fmt.Errorf("%s needs Python: %w; name an interpreter with --python", config.Target, err)
	}
	h := &Host{config: config, starting: process.NewQueue("python", 1)}
	if h.parent, err = h.startParent(ctx, &h.about); err != nil {
		return nil, err
	}
	return h, nil
}

func findInterpreter(name string) (string, error) {
	path, err := exec.LookPath(name)
	if info, _ := os.Stat(name); err != nil && info != nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder, and a virtual environment's interpreter is %s", name, filepath.Join(name, "bin", "python"))
	} else if filepath.Ext(name) == ".py" {
		return "", fmt.Errorf("%s is a script", name)
	} else if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// Define returns the environment as a kind. spec may add to it, as with a rubric or tasks.
func (h *Host) Define(spec envcore.Spec) (*envcore.Kind, error) {
	a := &h.about
	if spec.Name != "" {
		a.Title = "" // the user's name for it holds on /metadata too
	}
	spec.Name, spec.Description = cmp.Or(spec.Name, a.Name), cmp.Or(spec.Description, a.Description)
	spec.Version, spec.Readme = cmp.Or(spec.Version, a.Version), cmp.Or(spec.Readme, a.Readme)
	spec.Author, spec.DocumentationURL = cmp.Or(spec.Author, a.Author), cmp.Or(spec.DocumentationURL, a.DocumentationURL)
	spec.Tools = append(h.toolDefs(), spec.Tools...)
	spec.Replayable = spec.Replayable || *cmp.Or(h.config.Replayable, new(strings.HasPrefix(h.config.Target, "gymnasium:")))
	if a.UsesTools {
		spec.Middleware = append(slices.Clip(spec.Middleware), h.passUnlistedCalls)
	}
	return engine.Define(h, spec)
}

// startParent gives up when ctx ends. Once it has returned, ctx has no effect.
func (h *Host) startParent(ctx context.Context, about *description) (*process.Parent, error) {
	modules := map[string]string{}
	names, _ := fs.Glob(sources, "python/gymd_*.py") // the pattern is valid
	for _, name := range names {
		source, _ := sources.ReadFile(name) // it is embedded
		modules[strings.TrimSuffix(filepath.Base(name), ".py")] = string(source)
	}
	settings, err := json.Marshal(map[string]any{"target": h.config.Target, "arguments": h.config.Arguments, "modules": modules,
		"illegal_move": h.config.IllegalMove, "memory": cmp.Or(h.config.MemoryBytes, defaultMemoryBytes)})
	if err != nil {
		return nil, err
	}
	boot, _ := sources.ReadFile("python/start.py") // it is embedded
	starting, interrupt := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, interrupt)()
	cmd := exec.CommandContext(starting, h.config.Python, "-u", "-c", string(boot))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // it then ends all that it has started
	cmd.Dir, cmd.Stdin, cmd.SysProcAttr = h.config.Dir, strings.NewReader(string(settings)), new(syscall.SysProcAttr)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GYMD_") }) // such as gymd's tokens
	if h.isServer() {
		inherited = process.Environ(nil)
	}
	cmd.Env = append([]string{"OMP_NUM_THREADS=1"}, inherited...) // a default: sessions already fill the cores, and OpenMP's threads can't be forked
	cmd.Env = append(cmd.Env, "PYTHONHASHSEED=0")                 // the order of sets must repeat with the seed
	for name, value := range h.config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	log := h.config.Logger.With("env", h.config.Target)
	parent, err := process.StartParent(cmd, startTimeout, about, func(line string) { log.Info("the environment printed", "text", h.config.Conceal.Replace(line)) })
	if err == nil && about.Failure != "" {
		err = errors.New(about.Failure)
		_ = parent.Close() // the failure says more
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		cause := h.config.Conceal.Replace(err.Error())
		if strings.Contains(cause, "ModuleNotFoundError: ") {
			cause += "\nInstall the module for that interpreter, or name one that has it, as with --python."
		}
		return nil, fmt.Errorf("%s could not be loaded by %s:\n%s", h.config.Target, h.config.Python, cause)
	}
	return parent, nil
}

// warmParent returns the parent, and first starts another if it has died.
func (h *Host) warmParent(ctx context.Context) (*process.Parent, error) {
	if err := h.starting.Acquire(ctx); err != nil {
		return nil, err
	}
	defer h.starting.Release()
	if h.closed {
		return nil, errors.New("its Python has been closed")
	}
	if h.parent.Life.Err() != nil {
		defer driver.Pause(ctx, startTimeout)()
		parent, err := h.startParent(context.WithoutCancel(ctx), new(description)) // others are waiting for it too
		if err != nil {
			return nil, err
		}
		_, h.parent = h.parent.Close(), parent
	}
	return h.parent, nil
}

// Close ends the parent, and with it every session's process.
func (h *Host) Close() error {
	h.starting.Wait()
	defer h.starting.Release()
	h.closed = true
	_ = h.parent.Close() // it is gone, however it ended
	return nil
}
