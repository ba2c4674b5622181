package codegen

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed python/*.py
var sources embed.FS

func source(module string) string {
	text, _ := sources.ReadFile("python/" + module + ".py") // it is embedded
	return string(text)
}

// A runner is a list of this package's Python modules, each after those that it imports.
type runner struct {
	modules []string

	// Compiling them takes longer than most gradings, so it is done once for each version of Python.
	compiled sync.Map
}

func newRunner(modules ...string) *runner {
	return &runner{modules: append([]string{"gymd_plain", "gymd_syntax", "gymd_reply", "gymd_solution"}, modules...)}
}

var (
	testsRunner    = newRunner("gymd_tests")
	functionRunner = newRunner("gymd_candidate")
	programRunner  = newRunner("gymd_candidate", "gymd_program")
	installCode    = source("gymd_install")
)

// start returns the first program of a process: it installs the modules, and then runs code as [withAsk] does.
func (r *runner) start(ctx context.Context, code string, reply func(string) (string, error)) envcore.Program {
	installed := false
	return withAsk(installCode+code, func(question string) (string, error) {
		if installed {
			return reply(question)
		}
		installed = true
		return r.bytecode(ctx, question)
	})
}

// bytecode compiles in an interpreter of its own, which never runs a submission.
func (r *runner) bytecode(ctx context.Context, version string) (string, error) {
	if known, ok := r.compiled.Load(version); ok {
		return known.(string), nil
	}
	compiler, err := envcore.NewInterpreter(ctx)
	if err != nil {
		return "", err
	}
	defer compiler.Close()
	var lines []string
	for _, name := range r.modules { // Python reads what %q makes of UTF-8 as Go does
		lines = append(lines, fmt.Sprintf("'%s ' + marshal.dumps(compile(%q, %[1]q, 'exec')).hex()", name, source(name)))
	}
	res, err := compiler.Run(ctx, withAsk("import marshal\nresult = '\\n'.join(["+strings.Join(lines, ", ")+"])", nil))
	if err != nil {
		return "", err
	}
	var code string
	if json.Unmarshal(res.Result, &code) != nil {
		return "", fmt.Errorf("the grader did not compile: %s", res.Error)
	}
	r.compiled.Store(version, code)
	return code, nil
}

var askFunction = []envcore.Function{{
	ToolInfo:   envcore.ToolInfo{Name: "ask"},
	Identifier: "ask",
	Parameters: []envcore.Parameter{{Field: "question", Identifier: "question"}},
}}

// withAsk returns a program whose code can call ask(question), from a string to a string.
// An error from reply ends the program.
func withAsk(code string, reply func(question string) (string, error)) envcore.Program {
	return envcore.Program{
		Code:      code,
		Functions: askFunction,
		Call: func(name string, arguments json.RawMessage) (json.RawMessage, error) {
			var in struct{ Question string }
			if name != "ask" || json.Unmarshal(arguments, &in) != nil {
				return nil, errForged
			}
			text, err := reply(in.Question)
			if err != nil {
				return nil, err
			}
			return json.Marshal(text)
		},
	}
}
