package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/cmdline/sandboxflags"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

// serverFlags are those of gymd serve that a command needs to run an environment in its own process.
type serverFlags struct {
	tasks   taskfile.Flags
	sandbox sandbox.Config
	set     pflag.FlagSet
}

func (s *serverFlags) register(flags *pflag.FlagSet) {
	s.tasks.Register(&s.set)
	sandboxflags.Register(&s.set, &s.sandbox)
	flags.AddFlagSet(&s.set)
}

// refuseForURL returns an error if any of the flags was given.
func (s *serverFlags) refuseForURL() (err error) {
	s.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("a server has its own tasks and sandbox: give --%s to gymd serve, or name the environment in place of its URL", flag.Name)
		}
	})
	return err
}

// withTasks returns the kind with the tasks that the flags name, if they name any.
func (s *serverFlags) withTasks(kind *envcore.Kind, log *slog.Logger) (*envcore.Kind, error) {
	if s.tasks.Given() && kind.Spec().Tasks == nil {
		return nil, fmt.Errorf("--tasks: %s takes no tasks", kind.Name())
	}
	kinds, err := s.tasks.Apply([]*envcore.Kind{kind}, log)
	if err != nil {
		return nil, err
	}
	return kinds[0], nil
}
