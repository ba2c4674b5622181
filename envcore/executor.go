package envcore

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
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
	c := mustCall(ctx)
	executor, _ := c.session.opts.Executor.(Executor)
	if executor == nil {
		err := fault(ReasonSandbox, "this session can't run code: set RunsCode in the environment's Spec")
		c.fail(err)
		return nil, err
	}
	// Code can read its seed back, so it gets a digest of the episode's.
	digest := sha256.Sum256(binary.LittleEndian.AppendUint64([]byte("gymd python "), c.episode.seed))
	return executor.NewInterpreter(binary.LittleEndian.Uint64(digest[:])), nil
}

// RunPython runs code in the episode's Python session, whose variables last until the
// episode ends. The error is a fault. The environment's [Spec] must have RunsCode.
func RunPython(ctx context.Context, code string) (CodeResult, error) {
	return mustCall(ctx).runIn(ctx, pythonSession, Program{Code: code})
}

// An episode has two interpreters, so that code mode can call the python tool.
const (
	pythonSession = iota
	codeModeSession
)

type interpreters [2]Interpreter

func (c *call) runIn(ctx context.Context, which int, program Program) (res CodeResult, err error) {
	c.episode.ranPython = true
	nested := c.inner.inCode && which == pythonSession
	if nested && c.inner.pythonTime >= 1 { // or code could loop on it until the step's deadline, and so cause a fault
		const why = "TimeoutError: the Python that this step's code has started has used up its time."
		return CodeResult{ExitCode: 1, Error: why, Stderr: why + "\n"}, nil
	}
	slot := &c.instance.interpreters[which]
	if *slot == nil {
		if *slot, err = NewInterpreter(ctx); err != nil {
			return res, err
		}
	}
	if res, err = (*slot).Run(ctx, program); err != nil {
		failure := asFault(err)
		c.fail(failure)
		return res, failure
	}
	if nested {
		c.inner.pythonTime += res.TimeShare
	}
	return res, nil
}

func (all *interpreters) close() {
	for i, in := range all {
		if in != nil {
			_ = in.Close() // nothing depends on it
			all[i] = nil
		}
	}
}

var pythonAliases = []string{"code_interpreter", "code_interpreter.run"}

type codeArgs struct {
	Code string `json:"code" jsonschema:"the Python code to run"`
}

// PythonTool returns the tool python(code), the built-in tool of gpt-oss and its like. It runs
// code in the episode's Python session and returns what that printed, with any traceback.
// It can also be called, though it is not listed, as code_interpreter and code_interpreter.run.
func PythonTool(opts ...ToolOption) ToolDef {
	d := Tool("python", "Run Python code and return what it prints. Variables last from call to call, and "+
		"the value of a last expression is printed. There is no network.",
		func(_ any, ctx context.Context, in codeArgs) (string, error) {
			res, err := RunPython(ctx, in.Code)
			if res.Stdout != "" && res.Stderr != "" && res.Stdout[len(res.Stdout)-1] != '\n' {
				res.Stdout += "\n"
			}
			return res.Stdout + res.Stderr, err
		}, opts...)
	d.aliases, d.runsCode = pythonAliases, true
	return d
}
