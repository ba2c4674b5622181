package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/cmd/gymd/internal/eval"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/cmdline/progress"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

type evalOptions struct {
	eval.Options
	targetFlags
	output
	model       agent.Config
	policy      string
	stepTimeout time.Duration
	yes         bool
}

func evalCommand() *cobra.Command {
	o := evalOptions{Options: eval.Options{Limits: agent.Limits{Rounds: 100, ToolCalls: 200}}}
	cmd := &cobra.Command{
		Use:   "eval ENV|FILE.yaml|URL",
		Short: "Measure a model on an environment",
		Long: `Measure a model on an environment: -n tasks or seeds, and -k samples of each.

URL is the base URL of any server of OpenEnv's protocol in simulation mode. Whatever the model
causes is scored. Faults of the environment or of the model's endpoint are counted apart.
The same command with the same --out plays only the episodes that have no score yet.

` + envfile.PythonHelp + `

GYMD_API_KEY is the key of the model's endpoint. The exit status is 0 only if every episode was scored.`,
		Example: `  gymd eval catch --policy random
  gymd eval math --model my-model --base-url http://127.0.0.1:8080/v1 --split test -n 200 -k 4 --out math.jsonl`,
		Args: oneArg,
		RunE: interruptible(func(ctx context.Context, args []string) error { return printable(o.run(ctx, args[0])) }),
	}
	addLoopFlags(cmd, &o.model, &o.Limits)
	flags := cmd.Flags()
	flags.StringVar(&o.policy, "policy", "model", "`who` plays: model or random")
	flags.StringVar(&o.System, "system", "", "`text` of the system prompt (default: the environment's description, and to use the tools)")
	flags.IntVarP(&o.Tasks, "num-tasks", "n", 0, fmt.Sprintf("how many tasks, or seeds if there are none (default: %d, or a smaller split whole)", eval.DefaultTasks))
	flags.IntVarP(&o.Samples, "samples", "k", 1, "episodes of each task")
	flags.StringVar(&o.Split, "split", "", "`name` of the tasks' split (default: the environment's first)")
	o.register(cmd)
	flags.Uint64Var(&o.Seed, "seed", 0, "decides the tasks and their seeds")
	addResetFlag(flags, &o.Reset)
	flags.Float64Var(&o.PassThreshold, "pass-threshold", 1, "the least reward of an episode that passes")
	flags.IntVarP(&o.Concurrency, "concurrency", "c", 8, "episodes at a time")
	flags.StringVarP(&o.Path, "out", "o", "", "results `file` to write, or to resume")
	addDurationFlag(flags, &o.stepTimeout, "step-timeout", 0, fmt.Sprintf("how long a step may take (default: %v; for a URL, gymd's own limit, or 2m on another server)", envcore.DefaultStepTimeout))
	flags.BoolVarP(&o.yes, "yes", "y", false, "approve every call for which FILE.yaml requires approval")
	o.addJSONFlag(cmd, "the report")
	return cmd
}

func (o *evalOptions) check() error {
	changed := o.cmd.Flags().Changed
	switch {
	case o.policy != "model" && o.policy != "random":
		return errors.New("--policy must be model or random")
	case o.policy == "model" && o.model.Model == "" && o.model.BaseURL == "":
		return errors.New("give --model and --base-url, or --policy random")
	case changed("num-tasks") && o.Tasks < 1:
		return errors.New("-n must be at least 1")
	}
	for _, name := range []string{"model", "base-url", "api", "temperature", "max-tokens", "extra-body", "no-images", "system"} {
		if o.policy == "random" && changed(name) {
			return fmt.Errorf("--policy random has no use for --%s", name)
		}
	}
	return nil
}

func (o *evalOptions) run(ctx context.Context, arg string) (err error) {
	if err := o.check(); err != nil {
		return err
	}
	if o.policy == "model" {
		if o.Model, err = newModel(o.model); err != nil {
			return err
		}
		defer o.Model.Close()
	}
	if isURL(arg) {
		if err := o.refuseForURL(); err != nil {
			return err
		}
		target, err := eval.Remote(ctx, arg, o.token, o.stepTimeout)
		if err != nil {
			return err
		}
		return o.measure(ctx, target)
	}
	if o.files.Logger = logs(o.cmd, slog.LevelWarn); o.yes {
		o.files.Approver = approveAll
	}
	env, err := o.open(ctx, arg)
	if err != nil {
		return err
	}
	defer env.Close()
	return o.runLocal(ctx, env.Kind, logs(o.cmd, slog.LevelInfo), func(kind *envcore.Kind, python inproc.Python) (err error) {
		target := eval.Local(kind, python, o.stepTimeout)
		if envfile.IsPath(arg) {
			if target.Source, err = os.ReadFile(arg); err != nil {
				return err
			}
		}
		return o.measure(ctx, target)
	})
}

func (o *evalOptions) measure(ctx context.Context, target *eval.Target) error {
	bar := progress.New(o.cmd.ErrOrStderr())
	o.Progress = func(done, total, faults int) { bar.Update(time.Now(), done, total, faults, "with a fault") }
	report, err := eval.Run(ctx, target, o.Options)
	bar.Clear()
	if report == nil {
		return err
	}
	err = errors.Join(err, o.print(report))
	if missing := report.Episodes.Planned - report.Episodes.Scored; err == nil && missing > 0 {
		return fmt.Errorf("%d of %d episodes have no score: to play them, run the same command with --out %s", missing, report.Episodes.Planned, report.File)
	}
	return err
}
