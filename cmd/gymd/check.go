package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/audit"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/check/remote"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

type checkOptions struct {
	check.Options
	targetFlags
	output
	audit  audit.Options
	audits bool
}

// A checkReport has an audit if there was one. Its checks and findings then include the audit's.
type checkReport struct {
	*check.Report
	Audit *audit.Report `json:"audit,omitempty"`
}

func checkCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check ENV|FILE.yaml|URL",
		Short: "Check that an environment and its tasks are safe to train on",
		Long: `Check that an environment and its tasks are safe to train on.

ENV is a bundled environment, and FILE.yaml an environment file. URL is the base URL of
any server of OpenEnv's protocol in simulation mode.

` + envfile.PythonHelp + `

The checks reset it, and take random and malformed actions.
Each finding comes with the shortest requests that were found to show it.

With --tasks or --audit, the tasks are also audited. The audit shows a few prompts, grades
every task's own reference and an empty answer, and looks for duplicates.

The exit status is 0 with no findings, 1 with findings, and 2 if the checks could not run.`,
		Example: `  gymd check catch
  gymd check math --tasks train.parquet --tasks test=test.parquet
  gymd check ./envs/wildfire_env
  gymd check connect4 --reset '{"opponent":"random"}'
  gymd check http://127.0.0.1:8000 --example '{"message":"[crane]"}' --json`,
		Args: oneArg,
		RunE: interruptible(o.run),
	}
	flags := cmd.Flags()
	flags.Uint64Var(&o.Seed, "seed", 0, "decides the episodes' seeds and actions")
	flags.Func("example", "an action that gets somewhere, as `JSON`; repeat it for a sequence", func(text string) error {
		o.Examples = append(o.Examples, json.RawMessage(text))
		return jsonx.Valid([]byte(text))
	})
	addResetFlag(flags, &o.Reset)
	o.Timeout = check.DefaultTimeout
	flags.Var(units.Duration{Duration: &o.Timeout, OrZero: true}, "timeout", "how long the checks may take, the audit aside; a request may take a quarter")
	o.addJSONFlag(cmd, "the report")
	o.register(cmd)
	flags.BoolVar(&o.audits, "audit", false, "audit the environment's own tasks; those of --tasks are always audited")
	flags.Func("pass-threshold", "the least `reward` that passes in the audit (default: above 0, and for an empty answer as much as the reference)", rewardSetter(&o.audit.PassThreshold))
	addDurationFlag(flags, &o.audit.Session.StepTimeout, "step-timeout", 0, fmt.Sprintf("how long a step of the audit may take (default: %v)", envcore.DefaultStepTimeout))
	return reportsFindings(cmd)
}

func (o *checkOptions) run(ctx context.Context, args []string) (err error) {
	if isURL(args[0]) {
		return o.runRemote(ctx, args[0])
	}
	o.files.Logger = logs(o.cmd, slog.LevelInfo)
	env, err := o.open(ctx, args[0])
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(env.Close(), err) }()
	if o.audits && env.Kind.Spec().Tasks == nil {
		return fmt.Errorf("--audit: %s has no tasks", env.Kind.Name())
	}
	return o.runLocal(ctx, env.Kind, o.files.Logger, func(kind *envcore.Kind, python inproc.Python) error {
		if o.audits || o.tasks.Given() {
			o.audit.AlsoReads = env.RewardAlsoReads
			checked := kind
			if taskfile.TakesFolders(kind) { // the checks end a hundred episodes, and a folder's tests may take minutes
				checked = env.Kind
			}
			return o.checkAndAudit(ctx, checked, kind, python)
		} else if err := o.refuseAuditFlags(); err != nil {
			return err
		}
		report, err := check.RunKind(ctx, kind, python, o.Options)
		if err != nil {
			return err
		}
		if envfile.IsPath(args[0]) && kind.Spec().Tasks != nil {
			o.cmd.PrintErrln("The file's tasks are not audited. For that, add --audit.")
		}
		return o.conclude(checkReport{Report: report})
	})
}

func (o *checkOptions) runRemote(ctx context.Context, url string) error {
	if o.audits {
		return errors.New("--audit: a server shows no answers, so name the environment in place of its URL")
	}
	if err := errors.Join(o.refuseForURL(), o.refuseAuditFlags()); err != nil {
		return err
	}
	report, err := remote.Run(ctx, url, o.token, o.Options)
	if err != nil {
		return err
	}
	if servesTasks(ctx, url, o.token) {
		o.cmd.PrintErrln("The tasks are not audited, as a server shows no answers. For that, run gymd check ENV --tasks FILE.")
	}
	return o.conclude(checkReport{Report: report})
}

func servesTasks(ctx context.Context, url, token string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	server, err := remote.NewServer(url, token)
	if err == nil {
		_, err = server.Fetch(ctx, http.MethodGet, "/splits", "")
	}
	return err == nil
}

func (o *checkOptions) refuseAuditFlags() error {
	if o.audit.PassThreshold != nil || o.audit.Session.StepTimeout != 0 {
		return errors.New("--pass-threshold and --step-timeout are for the audit of tasks, which needs --tasks or --audit")
	}
	return nil
}

// conclude prints the report, and returns errFindings if it has any.
func (o *checkOptions) conclude(report checkReport) error {
	if err := o.print(report); err != nil || len(report.Findings) == 0 {
		return err
	}
	return errFindings
}
