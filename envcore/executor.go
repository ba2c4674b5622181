package envcore

import (
	"context"
	"encoding/json"

	"github.com/gymd-dev/gymd/internal/driver"
)

// An Executor runs a model's Python. Package sandbox has the one that confines it.
type Executor interface {
	// NewInterpreter returns an interpreter whose random module follows seed.
	NewInterpreter(seed uint64) Interpreter
}

// An Interpreter runs programs that share their variables. It is not safe for concurrent use.
type Interpreter interface {
	// Run runs a program. Whatever the code did, passing a limit or crashing
	// included, is in the result. An error is a fault.
	Run(ctx context.Context, program Program) (CodeResult, error)

	// Close frees what the interpreter holds.
	Close() error
}

// A Program is code, with the functions that it may call.
type Program struct {
	Code      string
	Functions []Function

	// Call runs one of the functions, by its Name, and returns its value. A [*ToolError] is
	// raised in the code, and any other error ends the run. It is nil if there are no functions.
	Call func(name string, arguments json.RawMessage) (json.RawMessage, error)
}

// A Function is a tool as Python sees it.
type Function struct {
	ToolInfo
	Identifier string      `json:"identifier"` // the name, made fit for Python
	Parameters []Parameter `json:"parameters"` // in their positional order
	Stub       string      `json:"stub"`       // a typed definition, for a prompt
}

// A Parameter is a field of a tool's arguments.
type Parameter struct {
	Field      string `json:"field"`
	Identifier string `json:"identifier"`
}

// A CodeResult is what running some code produced.
type CodeResult struct {
	Stdout, Stderr string
	ExitCode       int

	// Result is the JSON of the variable result, if a program with functions set it.
	Result json.RawMessage

	// Error is one line on what went wrong, such as an exception. Stderr has the whole of it.
	Error string

	// SyntaxError says that the code did not compile, so none of it ran.
	SyntaxError bool

	// VariablesLost says that the interpreter was ended, so the next program starts afresh.
	VariablesLost bool

	// TimeShare is how much of its time limit the program used, where 1 is all
	// of it. Adding these up holds many programs to one limit. It varies from run to run.
	TimeShare float64
}

// NewInterpreter returns an interpreter apart from the episode's own, such as for
// grading. The caller closes it. The environment's [Spec] must have RunsCode.
func NewInterpreter(ctx context.Context) (Interpreter, error) {
	return running(ctx).NewInterpreter()
}

// RunPython runs code in the episode's Python session, whose variables last until the
// episode ends. The error is a fault. The environment's [Spec] must have RunsCode.
func RunPython(ctx context.Context, code string) (CodeResult, error) {
	return running(ctx).RunPython(ctx, code)
}

// PythonTool returns the tool python(code), the built-in tool of gpt-oss and its like. It runs
// code in the episode's Python session and returns what that printed, with any traceback.
// It can also be called, though it is not listed, as code_interpreter and code_interpreter.run.
func PythonTool(opts ...ToolOption) ToolDef {
	d := Tool("python", "Run Python code and return what it prints. Variables last from call to call, and "+
		"the value of a last expression is printed. There is no network.",
		func(_ any, ctx context.Context, in driver.CodeArguments) (string, error) {
			res, err := RunPython(ctx, in.Code)
			if res.Stdout != "" && res.Stderr != "" && res.Stdout[len(res.Stdout)-1] != '\n' {
				res.Stdout += "\n"
			}
			return res.Stdout + res.Stderr, err
		}, opts...)
	tool := driver.Reveal(&d)
	tool.Aliases, tool.RunsCode = driver.PythonAliases, true
	return d
}
