package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process/shell"
	"github.com/gymd-dev/gymd/internal/secret"
)

func tools(s settings) []envcore.ToolDef {
	return envcore.Tools(
		envcore.TaskTool(),
		withContainerExec(tool("bash", fmt.Sprintf("Run a command in a Linux shell, and return what it prints. The working folder, variables and "+
			"background processes last from call to call. A command gets no input, and is killed after %v seconds unless you give it a timeout. "+
			"Long output is cut in the middle.", s.commandTimeout.Seconds()), (*episode).bash)),
		tool("read_file", "Read a text file. A long one comes in parts.", (*episode).readFile, envcore.Annotate(mcp.ToolAnnotations{ReadOnlyHint: true})),
		tool("write_file", "Create a file, with its folders, or replace all that it holds.", (*episode).writeFile),
		tool("submit", "Say that the task is done, which ends the episode. Hidden tests then check the result.", (*episode).submit),
	)
}

// tool makes a tool of a method. Its error is a fault, unless the policy has caused it.
func tool[In any](name, description string, method func(*episode, context.Context, In) (string, error), opts ...envcore.ToolOption) envcore.ToolDef {
	return envcore.Tool(name, description, func(_ any, ctx context.Context, in In) (string, error) {
		defer offTheClock(ctx)()
		e := episodeOf(ctx)
		text, err := method(e, ctx, in)
		if _, invalid := errors.AsType[*envcore.ToolError](err); !invalid && !isRefusal(err) {
			err = envcore.Fault(err)
		}
		return e.settings.withoutSecrets(text), err
	}, opts...)
}

func invalidArgs(format string, args ...any) error {
	return &envcore.ToolError{Type: envcore.ToolInvalidArgs, Message: fmt.Sprintf(format, args...)}
}

// withoutSecrets keeps the values of --pass-env out of what is shown and stored.
func (s settings) withoutSecrets(text string) string {
	const shortestSecret = 8
	var values []string
	for _, name := range s.passEnv {
		values = append(values, os.Getenv(name))
	}
	return secret.Whole(values, shortestSecret, "[hidden]").Replace(text)
}

type bashArgs struct {
	Command string `json:"command" jsonschema:"the command, which may have several lines"`
	Timeout int    `json:"timeout,omitempty" jsonschema:"how many seconds it may take" validate:"omitempty,min=1"`
}

func (e *episode) bash(ctx context.Context, in bashArgs) (string, error) {
	if in.Command == solveScript && driver.InAudit(ctx) {
		return e.solve(ctx)
	}
	return e.run(ctx, in.Command, float64(in.Timeout))
}

// run runs a command of the policy's. A timeout of zero is the default.
func (e *episode) run(ctx context.Context, command string, seconds float64) (string, error) {
	timeout := e.timeLeft()
	if seconds == 0 {
		timeout = min(timeout, e.settings.commandTimeout)
	} else if seconds < timeout.Seconds() {
		timeout = max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
	}
	res, err := e.machine.Run(ctx, command, timeout)
	if err != nil {
		return "", err
	}
	e.spent += res.Took
	envcore.SetMetadata(ctx, "exit_code", res.ExitCode)
	return transcribe(res), nil
}

// solve runs the reference solution as Harbor's oracle does.
func (e *episode) solve(ctx context.Context) (string, error) {
	res, err := e.machine.RunJob(ctx, shell.Job{
		Command: scriptCommand(solveScript), Env: append([]string{"DEBIAN_FRONTEND=noninteractive"}, e.task.Solution.Env...),
		Timeout: e.timeLeft(), Folders: map[string]string{solutionDir: e.task.SolutionDir}, KeepRunning: true,
	})
	if err != nil {
		return "", err
	}
	output := transcribe(res.Result)
	envcore.SetMetadata(ctx, "solution_output", e.excerpt(output))
	return output, nil
}

// transcribe returns a result as a model reads it: the output, and then in brackets whatever else happened.
func transcribe(res shell.Result) string {
	text := res.Output
	if res.Notice != "" {
		text = withNote(text, res.Notice)
	}
	if res.ExitCode != 0 || text == "" {
		text = withNote(text, fmt.Sprintf("exit code %d", res.ExitCode))
	}
	return text
}

func withNote(text, note string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + "[" + note + "]"
}

type readArgs struct {
	Path   string `json:"path" jsonschema:"absolute, or from the shell's working folder"`
	Offset int64  `json:"offset,omitempty" jsonschema:"the byte to start at" validate:"min=0"`
}

const readLimit = 32 << 10

func (e *episode) readFile(ctx context.Context, in readArgs) (string, error) {
	data, size, err := e.machine.ReadFile(ctx, in.Path, in.Offset, readLimit+utf8.UTFMax)
	if err != nil {
		return "", err
	}
	end := min(len(data), readLimit)
	for end < len(data) && !utf8.RuneStart(data[end]) {
		end++
	}
	text := strings.ToValidUTF8(string(data[:end]), string(utf8.RuneError))
	if next := in.Offset + int64(end); next < size {
		text = withNote(text, fmt.Sprintf("the file has %d bytes: read on with offset %d", size, next))
	}
	return text, nil
}

type writeArgs struct {
	Path    string `json:"path" jsonschema:"absolute, or from the shell's working folder"`
	Content string `json:"content"`
}

func (e *episode) writeFile(ctx context.Context, in writeArgs) (string, error) {
	return fmt.Sprintf("Wrote %d bytes.", len(in.Content)), e.machine.WriteFile(ctx, in.Path, []byte(in.Content))
}

// submit leaves the tests to the rubric, which runs them for any ending and shows the agent nothing.
func (*episode) submit(ctx context.Context, _ envcore.Empty) (string, error) {
	envcore.End(ctx, "submitted")
	return "Submitted.", nil
}
