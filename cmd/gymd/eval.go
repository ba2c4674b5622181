package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/cmd/gymd/internal/eval"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/cmdline/interrupt"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

type evalOptions struct {
	eval.Options
	serverFlags
	model         agent.Config
	policy, token string
	files         envfile.Options
	stepTimeout   time.Duration
	yes, asJSON   bool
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

GYMD_API_KEY is the key of the model's endpoint. The exit status is 0 only if every episode was scored.`,
		Example: `  gymd eval catch --policy random
  gymd eval math --model my-model --base-url http://127.0.0.1:8080/v1 --split test -n 200 -k 4 --out math.jsonl`,
		Args: oneArg,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(cmd); err != nil {
				return err
			}
			ctx, stop := interrupt.Context(cmd.Context())
			defer stop()
			return printable(o.run(ctx, args[0], cmd.OutOrStdout(), cmd.ErrOrStderr()))
		},
	}
	addLoopFlags(cmd, &o.model, &o.Limits)
	flags := cmd.Flags()
	flags.StringVar(&o.policy, "policy", "model", "`who` plays: model or random")
	flags.StringVar(&o.System, "system", "", "`text` of the system prompt (default: the environment's description, and to use the tools)")
	flags.IntVarP(&o.Tasks, "num-tasks", "n", 0, fmt.Sprintf("how many tasks, or seeds if there are none (default: %d, or a smaller split whole)", eval.DefaultTasks))
	flags.IntVarP(&o.Samples, "samples", "k", 1, "episodes of each task")
	flags.StringVar(&o.Split, "split", "", "`name` of the tasks' split (default: the environment's first)")
	o.register(flags)
	flags.Uint64Var(&o.Seed, "seed", 0, "decides the tasks and their seeds")
	addResetFlag(flags, &o.Reset)
	flags.Float64Var(&o.PassThreshold, "pass-threshold", 1, "the least reward of an episode that passes")
	flags.IntVarP(&o.Concurrency, "concurrency", "c", 8, "episodes at a time")
	flags.StringVarP(&o.Path, "out", "o", "", "results `file` to write, or to resume")
	addDurationFlag(flags, &o.stepTimeout, "step-timeout", 0, fmt.Sprintf("how long a step may take (default: %v, or 2m for a URL)", envcore.DefaultStepTimeout))
	addTokenFlag(cmd, &o.token)
	o.files.Register(flags)
	flags.BoolVarP(&o.yes, "yes", "y", false, "approve every call for which FILE.yaml requires approval")
	flags.BoolVar(&o.asJSON, "json", false, "print the report as JSON")
	_ = cmd.RegisterFlagCompletionFunc("policy", cobra.FixedCompletions([]string{"model", "random"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (o *evalOptions) check(cmd *cobra.Command) error {
	changed := cmd.Flags().Changed
	switch {
	case o.policy != "model" && o.policy != "random":
		return errors.New("--policy must be model or random")
	case o.policy == "model" && o.model.Model == "" && o.model.BaseURL == "":
		return errors.New("give --model and --base-url, or --policy random")
	case changed("num-tasks") && o.Tasks < 1:
		return errors.New("-n must be at least 1")
	}
	for _, name := range []string{"model", "base-url", "api", "temperature", "max-tokens", "extra-body", "system"} {
		if o.policy == "random" && changed(name) {
			return fmt.Errorf("--policy random has no use for --%s", name)
		}
	}
	return nil
}

func (o *evalOptions) run(ctx context.Context, arg string, stdout, stderr io.Writer) (err error) {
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
		return o.measure(ctx, target, stdout, stderr)
	}
	if o.files.Logger, o.files.AskOnTerminal = warnings(stderr), true; o.yes {
		o.files.Approver = approveAll
	}
	env, err := openLocal(ctx, arg, o.files)
	if err != nil {
		return err
	}
	defer env.Close()
	kind, err := o.withTasks(env.Kind, logs(stderr))
	if err != nil {
		return err
	}
	python, stop, err := inproc.Start(kind, o.sandbox, logs(stderr))
	if err != nil {
		return err
	}
	defer stop()
	target := eval.Local(kind, python, o.stepTimeout)
	if envfile.IsPath(arg) {
		if target.Source, err = os.ReadFile(arg); err != nil {
			return err
		}
	}
	return o.measure(ctx, target, stdout, stderr)
}

func (o *evalOptions) measure(ctx context.Context, target *eval.Target, stdout, stderr io.Writer) error {
	bar := newProgressBar(stderr)
	o.Progress = func(p eval.Progress) { bar.update(time.Now(), p.Scored+p.Faults, p.Total, p.Faults, "with a fault") }
	report, err := eval.Run(ctx, target, o.Options)
	bar.clear()
	if report == nil {
		return err
	}
	if o.asJSON {
		err = errors.Join(err, printJSON(stdout, report))
	} else {
		_, printErr := fmt.Fprintln(stdout, report)
		err = errors.Join(err, printErr)
	}
	if missing := report.Episodes.Planned - report.Episodes.Scored; err == nil && missing > 0 {
		return fmt.Errorf("%d of %d episodes have no score: to play them, run the same command with --out %s", missing, report.Episodes.Planned, report.File)
	}
	return err
}
