package terminal

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// withContainerExec makes bash callable as container.exec, the built-in tool of gpt-oss, and with that tool's arguments.
func withContainerExec(def envcore.ToolDef) envcore.ToolDef {
	execDef := tool("container.exec", "", (*episode).exec)
	bash, exec := driver.Reveal(&def), driver.Reveal(&execDef)
	runBash := bash.Run
	bash.Aliases = []string{exec.Name}
	bash.Run = func(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
		if jsonx.Member(arguments.Text, "cmd") != nil {
			return exec.Run(ctx, arguments)
		}
		return runBash(ctx, arguments)
	}
	return def
}

type execArgs struct {
	Cmd         any               `json:"cmd"` // a program and its arguments, or else a line for the shell
	Workdir     string            `json:"workdir,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Timeout     float64           `json:"timeout,omitempty" validate:"min=0"`
	User        string            `json:"user,omitempty"`
	SessionName string            `json:"session_name,omitempty"` // there is one shell, whatever its name
}

// millisecondsFrom is the least timeout that is read as milliseconds. The tool's are seconds, but gpt-oss often sends 10000.
const millisecondsFrom = 1000

// exec runs the command in a subshell, so that its folder and variables hold for this call only.
func (e *episode) exec(ctx context.Context, in execArgs) (string, error) {
	if !isRoot(in.User) {
		return "", invalidArgs("user: there is no user but root")
	}
	var steps []string
	if in.Workdir != "" {
		steps = append(steps, "cd -- "+quote(in.Workdir))
	}
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		steps = append(steps, "export "+quote(name+"="+in.Env[name]))
	}
	command, ok := commandLine(in.Cmd)
	if !ok {
		return "", invalidArgs(`cmd: must be a list of strings, such as ["bash", "-lc", "ls"]`)
	}
	if in.Timeout >= millisecondsFrom {
		in.Timeout /= 1000
	}
	return e.run(ctx, "( "+strings.Join(append(steps, command), " && ")+" )", in.Timeout)
}

func commandLine(cmd any) (line string, ok bool) {
	if text, ok := cmd.(string); ok {
		return "eval " + quote(text), true
	}
	list, _ := cmd.([]any)
	words := make([]string, len(list))
	for i, item := range list {
		word, ok := item.(string)
		if !ok {
			return "", false
		}
		words[i] = quote(word)
	}
	return strings.Join(words, " "), len(words) > 0
}

// quote makes any text one word of the shell's.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
