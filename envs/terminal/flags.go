package terminal

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

// hostImage is the value of --image that stands for the host's own system folders.
const hostImage = "host"

// settings are the values of the environment's flags.
type settings struct {
	image          string
	network        bool
	offline        bool
	passEnv        []string
	rewardKey      string
	commandTimeout time.Duration
	memory, disk   int64 // zero leaves it to the task, or else to package shell
}

// defaults has a command timeout below the 60 s that OpenEnv's client waits for a reply.
var defaults = settings{rewardKey: "reward", commandTimeout: 30 * time.Second}

// RegisterFlags implements [taskfile.FolderDriver].
func (*terminal) RegisterFlags(flags *pflag.FlagSet) taskfile.FolderLoader {
	s := defaults
	flags.StringVar(&s.image, "image", "", "`path` or registry reference of one root for all of terminal's tasks, or host for this machine's system folders (default: each task's own)")
	flags.BoolVar(&s.network, "allow-network", false, "give terminal's shells this machine's network, its loopback included; a server then needs --token")
	flags.BoolVar(&s.offline, "no-network", false, "run terminal's tasks that ask for the network without it, in place of refusing them")
	flags.StringSliceVar(&s.passEnv, "pass-env", nil, "`name` of a variable that terminal's tasks may read as ${NAME}; may be repeated")
	flags.StringVar(&s.rewardKey, "reward-key", s.rewardKey, "`key` of the reward in a terminal task's reward.json")
	flags.Var(units.Duration{Duration: &s.commandTimeout}, "command-timeout", "time that a command in terminal may take, unless the policy asks for another")
	flags.Var((*units.Size)(&s.memory), "shell-memory", "memory of each terminal episode's processes (default: what the task asks for, or else 2GiB)")
	flags.Var((*units.Size)(&s.disk), "shell-disk", "space, in memory, for each terminal episode's new and changed files (default: 1GiB)")

	return func(ctx context.Context, folders taskfile.Folders) (*envcore.Kind, error) {
		if s.network && s.offline {
			return nil, errors.New("give only one of --allow-network and --no-network")
		}
		if s.network && folders.Unguarded {
			return nil, errors.New("--allow-network needs --token: without one, a policy's shell could call this server as a trainer")
		}
		if _, err := openHost(); err != nil {
			return nil, err
		}
		tasks, splits, err := load(ctx, s, folders)
		if err != nil {
			return nil, err
		}
		return (&terminal{settings: s, tasks: func() (catalog, error) { return tasks, nil }}).define(splits)
	}
}
