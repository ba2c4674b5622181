package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/bench"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/store/episodes"
)

// completeAll tells the shell what each argument and flag of cmd and its subcommands takes.
// It goes by what their help calls them: ENV, FILE, file, path or folder.
func completeAll(cmd *cobra.Command) {
	if strings.Contains(cmd.Use, "ENV") {
		cmd.ValidArgs, cmd.ValidArgsFunction = nil, completeEnvironment
	} else if cmd.ValidArgsFunction == nil && !strings.Contains(cmd.Use, "FILE") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, flagCompletion(cmd, flag)) // it fails if the command has its own
	})
	for _, sub := range cmd.Commands() {
		completeAll(sub)
	}
}

// completeEnvironment offers the bundled environments, and then environment files.
func completeEnvironment(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 && !strings.HasSuffix(cmd.Use, "...") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var offers []string
	for _, kind := range envs.All() {
		if strings.HasPrefix(kind.Name(), typed) && !slices.Contains(args, kind.Name()) {
			offers = append(offers, cobra.CompletionWithDesc(kind.Name(), kind.Spec().Description))
		}
	}
	files, folders := environmentFiles(typed)
	if len(offers)+len(files) == 0 { // the shell knows best how to enter folders
		return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
	}
	return slices.Concat(offers, files, folders), cobra.ShellCompDirectiveNoFileComp
}

// environmentFiles lists the YAML files and the folders whose paths start with typed.
func environmentFiles(typed string) (files, folders []string) {
	dir, prefix := filepath.Split(typed)
	entries, _ := os.ReadDir(cmp.Or(dir, ".")) // a folder that can't be read has nothing to offer
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !strings.HasPrefix(name, prefix) || strings.HasPrefix(name, "."):
		case entry.IsDir():
			folders = append(folders, dir+name+"/")
		case envfile.IsPath(name):
			files = append(files, dir+name)
		}
	}
	return files, folders
}

func flagCompletion(cmd *cobra.Command, flag *pflag.Flag) cobra.CompletionFunc {
	if choices := flagChoices(cmd, flag.Name); choices != nil {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	switch value, _ := pflag.UnquoteUsage(flag); {
	case value == "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case value == "path" || strings.HasSuffix(strings.ToLower(value), "file"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

// fixedChoices are the values of the flags with these names, in any command.
var fixedChoices = map[string][]string{
	"api":        {agent.Chat, agent.Responses},
	"builder":    image.Builders,
	"format":     {string(episodes.Raw), string(episodes.Chat)},
	"log-format": {"text", "json"},
	"log-level":  {"debug", "info", "warn", "error"},
	"mode":       {envcore.Simulation.String(), envcore.Production.String()},
	"policy":     {"model", "random"},
	"sandbox":    {string(sandbox.Namespaces), string(sandbox.Landlock), string(sandbox.Unconfined)},
	"transport":  {string(mcpconn.Streamable), string(mcpconn.SSE)},
}

func flagChoices(cmd *cobra.Command, flag string) []string {
	choices := fixedChoices[flag]
	if flag == "scenario" {
		for _, scenario := range bench.Scenarios() {
			choices = append(choices, cobra.CompletionWithDesc(scenario.Name, scenario.Summary))
		}
	} else if flag == "env" && cmd.Parent().Name() != "mcp" { // there it is a variable
		for _, kind := range envs.All() {
			choices = append(choices, kind.Name())
		}
	}
	return choices
}
