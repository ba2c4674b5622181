package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/taskfile"
)

// taskFlags are those of gymd serve, for a command whose argument may also be a URL.
type taskFlags struct {
	taskfile.Flags
	set pflag.FlagSet
}

func (t *taskFlags) register(flags *pflag.FlagSet) {
	t.Register(&t.set)
	flags.AddFlagSet(&t.set)
}

// refuseForURL returns an error if any of the flags was given.
func (t *taskFlags) refuseForURL() (err error) {
	t.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("a server has its own tasks: give --%s to gymd serve, or name the environment in place of its URL", flag.Name)
		}
	})
	return err
}

// applyTo returns the kind with the tasks that the flags name, if they name any.
func (t *taskFlags) applyTo(kind *envcore.Kind, log *slog.Logger) (*envcore.Kind, error) {
	if t.Given() && kind.Spec().Tasks == nil {
		return nil, fmt.Errorf("--tasks: %s takes no tasks", kind.Name())
	}
	kinds, err := t.Apply([]*envcore.Kind{kind}, log)
	if err != nil {
		return nil, err
	}
	return kinds[0], nil
}
