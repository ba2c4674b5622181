package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/mcpprobe"
	"github.com/gymd-dev/gymd/cmd/gymd/internal/mcpregistry"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Find MCP servers, and try their tools",
		Long: `Find MCP servers, and try their tools.

A server is a URL, which may speak Streamable HTTP or SSE, a command after --,
or a file such as mcp.json that has the block mcpServers.

The exit status is 0 on success, 1 if a tool failed or a search found nothing,
and 2 if there was no answer or the command line is wrong.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	addDurationFlag(cmd.PersistentFlags(), new(time.Duration), "timeout", time.Minute, "how long the whole command may take")
	cmd.AddCommand(mcpSearchCommand(), mcpCallCommand(),
		withMCPServer(&cobra.Command{
			Use:   "tools {URL | FILE | -- COMMAND...}",
			Short: "List a server's tools",
			Example: `  gymd mcp tools http://127.0.0.1:8000/mcp
  gymd mcp tools mcp.json
  gymd mcp tools -- gymd serve connect4 --stdio`,
		}, withNoArguments(mcpprobe.Tools)),
		withMCPServer(&cobra.Command{
			Use:     "ping {URL | FILE | -- COMMAND...}",
			Short:   "Check that a server answers, and show the transport and revision agreed",
			Example: `  gymd mcp ping http://127.0.0.1:8000/mcp --header 'Authorization: Bearer ${GYMD_AGENT_TOKEN}'`,
		}, withNoArguments(mcpprobe.Ping)))
	return reportsFindings(cmd)
}

func mcpSearchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "search TERM",
		Short:   "Search the MCP registry by name, and print entries for an environment file",
		Example: "  gymd mcp search filesystem --limit 5",
		Args:    oneArg,
	}
	registry := cmd.Flags().String("registry", mcpregistry.Official, "base `URL` of the registry")
	limit := cmd.Flags().Int("limit", 20, "most servers to print, up to 1000")
	cmd.RunE = withMCPTimeout(cmd, func(ctx context.Context, args []string) error {
		found, err := mcpregistry.Search(ctx, *registry, args[0], *limit)
		if err != nil {
			return err
		} else if found.Len() == 0 {
			cmd.PrintErrf("no server's name contains %q\n", args[0])
			return errFindings
		}
		_, err = io.WriteString(cmd.OutOrStdout(), found.YAML())
		if found.More {
			cmd.PrintErrln("there are more: use a longer term, or raise --limit")
		}
		return err
	})
	return cmd
}

func mcpCallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call {URL TOOL [JSON] | FILE TOOL [JSON] | TOOL [JSON] -- COMMAND...}",
		Short: "Call a tool with a JSON object, or with - to read one from standard input",
		Example: `  gymd mcp call http://127.0.0.1:8000/mcp echo_message '{"message":"hi"}'
  gymd mcp call echo_message '{"message":"hi"}' -- gymd serve echo --stdio`,
	}
	return withMCPServer(cmd, func(args []string) (mcpprobe.Request, error) {
		switch {
		case len(args) == 1:
			return mcpprobe.Call(args[0], strings.NewReader("{}"))
		case len(args) != 2:
			return nil, errors.New("give the tool's name, and then its arguments as one JSON object")
		case args[1] == "-":
			return mcpprobe.Call(args[0], cmd.InOrStdin())
		}
		return mcpprobe.Call(args[0], strings.NewReader(args[1]))
	})
}

type mcpRequestParser func(args []string) (mcpprobe.Request, error)

func withNoArguments(request mcpprobe.Request) mcpRequestParser {
	return func(args []string) (mcpprobe.Request, error) {
		if len(args) > 0 {
			return nil, errors.New("give one URL, or a command after --")
		}
		return request, nil
	}
}

// withMCPServer gives cmd the arguments and flags that name servers. parse gets the other arguments.
func withMCPServer(cmd *cobra.Command, parse mcpRequestParser) *cobra.Command {
	var target mcpprobe.Target
	var servers []mcpprobe.Server
	var request mcpprobe.Request
	flags := cmd.Flags()
	flags.StringArrayVar(&target.Headers, "header", nil, "`'Name: value'` to send to a URL, with ${VAR} filled in; may be repeated")
	flags.StringVar(&target.Transport, "transport", "", "`name` of a URL's transport: streamable-http or sse (default: detected)")
	flags.StringArrayVar(&target.Env, "env", nil, "`NAME[=value]` of a variable for the command, which otherwise gets only PATH, HOME and a few more; may be repeated")
	flags.StringVar(&target.Label, "server", "", "`name` of one of the file's servers (default: each in turn)")
	asJSON := flags.Bool("json", false, "print one JSON object for each server: server, transport and revision, and then tools, result, error or ping_ms")
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 && dash < len(args) {
			args, target.Command = args[:dash], args[dash:]
		} else if len(args) > 0 {
			args, target.URL = args[1:], args[0]
		}
		if servers, err = target.Servers(); err != nil {
			return err
		} else if len(servers) > 1 && cmd.Name() == "call" {
			return fmt.Errorf("the file has the servers %q: choose one with --server", servers)
		}
		request, err = parse(args)
		return err
	}
	ask := func(ctx context.Context, server mcpprobe.Server) error {
		server.Config.Noise = mcpconn.NewNoiseLog(logs(cmd, slog.LevelWarn))
		report, err := mcpprobe.Run(ctx, server, request)
		if err != nil {
			return err
		}
		if *asJSON {
			err = report.WriteJSON(cmd.OutOrStdout())
		} else {
			cmd.PrintErr(report.Heading())
			_, err = io.WriteString(cmd.OutOrStdout(), report.Body())
		}
		if err == nil && report.Failed() {
			return errFindings
		}
		return err
	}
	cmd.RunE = withMCPTimeout(cmd, func(ctx context.Context, _ []string) (err error) {
		for _, server := range servers {
			err = errors.Join(err, ask(ctx, server))
		}
		return err
	})
	return cmd
}

// withMCPTimeout ends run at --timeout or on a signal, and makes its error safe to print.
func withMCPTimeout(cmd *cobra.Command, run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return interruptible(func(ctx context.Context, args []string) error {
		timeout, _ := cmd.Flags().GetDuration("timeout") // mcpCommand has added it
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := run(ctx, args)
		if err == nil || errors.Is(err, errFindings) {
			return err
		} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("--timeout of %s has passed: %w", timeout, err)
		}
		return errors.New(terminal.Text(err.Error()))
	})
}
