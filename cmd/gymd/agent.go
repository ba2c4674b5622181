package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/cmd/gymd/internal/mcpprobe"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/cmdline/approve"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

type agentOptions struct {
	model       agent.Config
	job         agent.Job
	mcp         string
	headers     []string
	files       envfile.Options
	stepTimeout time.Duration
	yes         bool
	output
}

func agentCommand() *cobra.Command {
	o := agentOptions{job: agent.Job{Limits: agent.Limits{Rounds: 20, ToolCalls: 50}, LastWord: true}}
	cmd := &cobra.Command{
		Use:   "agent QUESTION --mcp URL|FILE.yaml|mcp.json",
		Short: "Let a model answer a question with the tools of an MCP server",
		Long: `Let a model answer a question with the tools of an MCP server.

Each call needs your approval, unless you give --yes or the file's require_approval spares it.
The answer goes to standard output. The calls and a summary go to standard error.

GYMD_API_KEY is the key of the model's endpoint. The exit status is 0 only if the model answered.`,
		Example: `  gymd agent "Echo hello." --mcp http://127.0.0.1:8000/mcp --model my-model --base-url http://127.0.0.1:8080/v1`,
		Args:    oneArg,
		RunE: interruptible(func(ctx context.Context, args []string) error {
			o.job.Prompt = []envcore.Message{{Role: "user", Content: args[0]}}
			return printable(o.run(ctx))
		}),
	}
	addLoopFlags(cmd, &o.model, &o.job.Limits)
	flags := cmd.Flags()
	flags.StringVar(&o.mcp, "mcp", "", "the tools: an MCP server's whole URL, an environment `file` or an mcpServers file")
	flags.StringArrayVar(&o.headers, "header", nil, "`'Name: value'` to send to the URL, with ${VAR} filled in; may be repeated")
	o.files.Register(flags)
	flags.StringVar(&o.job.System, "system", "", "`text` of the system prompt")
	addDurationFlag(flags, &o.stepTimeout, "step-timeout", 0, fmt.Sprintf("how long a tool may take (default: %v; for a URL, as long as the server answers pings)", envcore.DefaultStepTimeout))
	flags.BoolVarP(&o.yes, "yes", "y", false, "run every call without asking")
	o.addJSONFlag(cmd, "the answer, stop reason, usage and trace")
	return cmd
}

func (o *agentOptions) run(ctx context.Context) error {
	model, err := newModel(o.model)
	if err = errors.Join(err, o.job.Limits.Check()); err != nil {
		return err
	}
	defer model.Close()
	isFile := envfile.IsPath(o.mcp)
	switch {
	case strings.TrimSpace(o.job.Prompt[0].Content) == "":
		return errors.New("the question is empty")
	case !isFile && !strings.Contains(o.mcp, "://"):
		return errors.New("--mcp must be FILE.yaml, an mcpServers file such as mcp.json, or a URL such as http://127.0.0.1:8000/mcp")
	case isFile && o.headers != nil:
		return errors.New("--header is for a URL: a file has its own headers")
	}
	if o.yes {
		o.files.Approver = approveAll
	} else if tty, err := approve.OpenTerminal(); err == nil {
		defer tty.Close()
		o.files.Approver = tty.Approve
	}
	if isFile {
		return o.askFile(ctx, model)
	} else if o.files.Approver == nil {
		return errNoTerminal
	}
	config, err := mcpprobe.Target{URL: o.mcp, Headers: o.headers}.Config()
	if err != nil {
		return err
	}
	source, err := agent.Dial(ctx, config, o.files.Approver, o.stepTimeout)
	if err != nil {
		return err
	}
	return o.ask(ctx, model, source)
}

func (o *agentOptions) askFile(ctx context.Context, model *agent.Model) error {
	o.files.Logger, o.files.AskByDefault = logs(o.cmd, slog.LevelWarn), true
	env, err := envfile.Load(ctx, o.mcp, o.files)
	if errors.Is(err, envfile.ErrNoApprover) {
		return errNoTerminal
	} else if err != nil {
		return err
	}
	defer env.Close()
	executor, stop, err := inproc.Executor(nil, sandbox.Config{}, env.Kind.Spec().RunsCode)
	if err != nil {
		return err
	}
	defer stop()
	return o.ask(ctx, model, agent.Host(env.Kind, executor, o.stepTimeout))
}

var errNoTerminal = errors.New("there is no terminal on which to ask for approval: give --yes to run every call without asking")

// ask closes the source.
func (o *agentOptions) ask(ctx context.Context, model *agent.Model, source agent.Source) (err error) {
	defer source.Close()
	if o.job.Tools, err = source.Tools(ctx); err != nil {
		return fmt.Errorf("listing the tools: %w", err)
	}
	o.job.Toolbox = source
	if !o.asJSON {
		o.job.OnCall = func(call agent.Call) { o.cmd.PrintErrln(call) }
	}
	result, err := agent.Run(ctx, model.Start, o.job)
	if o.asJSON {
		err = errors.Join(err, o.print(result))
	} else {
		if result.Text != "" {
			err = errors.Join(err, o.print(terminal.Text(result.Text)))
		}
		o.cmd.PrintErrln(result.Summary())
	}
	if err == nil && result.Stop != agent.StopAnswered {
		return fmt.Errorf("the model did not finish: %s", result.Stop)
	}
	return err
}
