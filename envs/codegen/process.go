package codegen

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"sync"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed python/*.py
var files embed.FS

// modules returns the source of each Python module. A sandbox has no such files, so gymd_install ends by installing the others.
func modules() map[string]string {
	sources := map[string]string{}
	var installs string
	paths, _ := fs.Glob(files, "python/*.py") // they are embedded
	for _, file := range paths {
		text, _ := files.ReadFile(file)
		name := strings.TrimSuffix(path.Base(file), ".py")
		sources[name] = string(text)
		if name != "gymd_install" {
			installs += fmt.Sprintf("%s = install(%[1]q)\n", name)
		}
	}
	sources["gymd_install"] += installs
	return sources
}

// installCode begins a process's first program. It is short, since even compiling is slow in one that has just been forked.
const installCode = "import marshal, sys; exec(marshal.loads(bytes.fromhex(fetch('gymd_install', sys.version))))\n"

// A process is an interpreter whose programs can use this package's modules, once it has run installCode.
type process struct {
	envcore.Interpreter
	bytecode map[string]string // of the modules that it has yet to fetch
}

func newProcess(ctx context.Context) (*process, error) {
	interpreter, err := envcore.NewInterpreter(ctx)
	if err != nil {
		return nil, err
	}
	return &process{Interpreter: interpreter}, nil
}

var serverFunctions = []envcore.Function{
	{ToolInfo: envcore.ToolInfo{Name: "ask"}, Identifier: "ask", Parameters: []envcore.Parameter{{Field: "text", Identifier: "text"}}},
	{ToolInfo: envcore.ToolInfo{Name: "fetch"}, Identifier: "fetch", Parameters: []envcore.Parameter{
		{Field: "text", Identifier: "module"}, {Field: "version", Identifier: "version"},
	}},
}

// run runs code that can call ask(text), from a string to a string. An error from reply ends the program.
func (p *process) run(ctx context.Context, code string, reply func(text string) (string, error)) (envcore.CodeResult, error) {
	return p.Run(ctx, envcore.Program{
		Code:      code,
		Functions: serverFunctions,
		Call: func(name string, arguments json.RawMessage) (_ json.RawMessage, err error) {
			var in struct{ Text, Version string }
			var out string
			switch {
			case json.Unmarshal(arguments, &in) != nil:
				err = errForged
			case name == "fetch":
				out, err = p.fetch(ctx, in.Text, in.Version)
			case name == "ask":
				out, err = reply(in.Text)
			default:
				err = errForged
			}
			if err != nil {
				return nil, err
			}
			return json.Marshal(out)
		},
	})
}

// fetch gives each module once. It trusts the version of only the first request, which precedes any submission.
func (p *process) fetch(ctx context.Context, module, version string) (string, error) {
	if p.bytecode == nil {
		all, err := compileModules(ctx, version)
		if err != nil {
			return "", err
		}
		p.bytecode = maps.Clone(all)
	}
	code, ok := p.bytecode[module]
	if !ok {
		return "", errForged
	}
	delete(p.bytecode, module)
	return code, nil
}

// compiled holds the modules' bytecode for each version of Python, since compiling takes longer than most gradings.
var compiled sync.Map

// compileModules uses an interpreter of its own, which never runs a submission.
func compileModules(ctx context.Context, version string) (bytecode map[string]string, _ error) {
	if known, ok := compiled.Load(version); ok {
		return known.(map[string]string), nil
	}
	compiler, err := newProcess(ctx)
	if err != nil {
		return nil, err
	}
	defer compiler.Close()
	sources, _ := json.Marshal(modules()) // only strings
	res, err := compiler.run(ctx, `import json, marshal
result = {name: marshal.dumps(compile(source, name, "exec")).hex() for name, source in json.loads(ask("")).items()}`,
		func(string) (string, error) { return string(sources), nil })
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(res.Result, &bytecode) != nil {
		return nil, fmt.Errorf("the grader did not compile: %s", res.Error)
	}
	compiled.Store(version, bytecode)
	return bytecode, nil
}
