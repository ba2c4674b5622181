// Package terminal is an environment in which an agent works in a confined Linux shell, and hidden tests grade
// what it leaves behind. Its tasks are folders in Harbor's format.
package terminal

import (
	"context"
	_ "embed"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process/shell"
)

//go:embed README.md
var readme string

// Kind is the terminal environment, with its bundled tasks. A program that serves it
// through package cli takes other tasks with --tasks, and has the environment's flags.
var Kind = bundledKind()

// openHost returns the one host of this process, whose machines share its cores and its memory.
var openHost = sync.OnceValues(shell.Open)

// A terminal is the driver of the environment, with one set of flags and tasks.
// The environment is no Go type for envcore.Define, because its forks can fail.
type terminal struct {
	settings settings
	tasks    func() (catalog, error)
}

// define leaves out Replayable: a command may read the clock, so the same commands needn't give the same files.
func (d *terminal) define(splits []envcore.Split) (*envcore.Kind, error) {
	return engine.Define(d, envcore.Spec{
		Name:        "terminal",
		Description: "Do a task in a Linux shell, and submit it to hidden tests.",
		Readme:      readme,
		Version:     "1.0.0",
		Tools:       tools(d.settings),
		Transforms:  []envcore.Transform{envcore.NewTransform(afterCall)},
		Tasks:       &envcore.TaskSpec{Splits: splits, Fields: []string{}, Check: refuseInlineTask, Audit: d.audit},
		Rubric:      grader{},
	})
}

func (*terminal) Describe() driver.Description {
	object := &jsonschema.Schema{Type: "object"}
	return driver.Description{Action: object, Observation: object, State: object, UsesTools: true, OnlyTools: true, Forks: true, InProcess: true}
}

var errOnlyTools = envcore.Invalid("type", `must be "call_tool" or "list_tools"`)

func (*terminal) Decode(jsonx.Value) (any, error) { return nil, errOnlyTools }

func (d *terminal) Open(context.Context) (driver.Instance, error) { return &episode{terminal: d}, nil }

// audit hands in a task's solution as a command, which only an audit can run.
func (d *terminal) audit(listed envcore.Task) (reference, empty []envcore.CallToolAction) {
	submit := envcore.CallToolAction{ToolName: "submit"}
	if t, err := d.find(listed); err == nil && t.SolutionDir != "" { // the reset reports the error
		reference = []envcore.CallToolAction{{ToolName: "bash", Arguments: bashArgs{Command: solveScript}}, submit}
	}
	return reference, []envcore.CallToolAction{submit}
}
