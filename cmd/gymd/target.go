package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/cmdline/sandboxflags"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

// pythonName matches MODULE:NAME, which is a Python class that lacks its openenv: prefix, and no HOST:PORT.
var pythonName = regexp.MustCompile(`^[^:]*:[A-Za-z_][\w.]*$`)

// isURL reports whether an argument ENV|FILE.yaml|URL is the last of those.
func isURL(arg string) bool {
	return strings.Contains(arg, ":") && !envfile.IsPath(arg) && !hosted.IsTarget(arg) && !pythonName.MatchString(arg)
}

// targetFlags say how to reach or to run an argument ENV|FILE.yaml|URL.
type targetFlags struct {
	token   string
	files   envfile.Options
	tasks   taskfile.Flags
	sandbox sandbox.Config
	local   pflag.FlagSet // those that a server takes for itself
}

func (t *targetFlags) register(cmd *cobra.Command) {
	addTokenFlag(cmd, &t.token)
	t.files.AskOnTerminal, t.files.Python = true, &t.sandbox.Python
	t.files.Register(cmd.Flags())
	t.tasks.Register(&t.local, envs.All()...)
	sandboxflags.Register(&t.local, &t.sandbox)
	cmd.Flags().AddFlagSet(&t.local)
}

// refuseForURL returns an error if a flag was given that a server takes for itself.
func (t *targetFlags) refuseForURL() (err error) {
	t.local.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("a server has its own tasks and sandbox: give --%s to gymd serve, or name the environment in place of its URL", flag.Name)
		}
	})
	return err
}

// open opens an argument that is no URL.
func (t *targetFlags) open(ctx context.Context, arg string) (*envfile.Env, error) {
	opened, err := envfile.OpenAll(ctx, []string{arg}, envs.All(), t.files)
	if errors.Is(err, envfile.ErrUnknown) {
		return nil, fmt.Errorf("%w, or a URL", err)
	} else if err != nil {
		return nil, err
	}
	return opened[0], nil
}

// runLocal gives the kind the tasks that the flags name, and calls run while the kind's Python is running.
func (t *targetFlags) runLocal(ctx context.Context, kind *envcore.Kind, log *slog.Logger, run func(*envcore.Kind, inproc.Python) error) error {
	if t.tasks.Given() && kind.Spec().Tasks == nil {
		return fmt.Errorf("--tasks: %s takes no tasks", kind.Name())
	}
	kinds, err := t.tasks.Apply(ctx, []*envcore.Kind{kind}, log)
	if err != nil {
		return err
	}
	python, stop, err := inproc.Start(kinds[0], t.sandbox, log)
	if err != nil {
		return err
	}
	defer stop()
	return run(kinds[0], python)
}
