package codegen

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// The columns of HumanEval that a task has beside its prompt.
const (
	testField       = "test"
	entryPointField = "entry_point"
	referenceField  = "canonical_solution"
)

//go:embed tasks.jsonl
var bundledRows string

func bundledTasks() (tasks []envcore.Task) {
	for line := range strings.Lines(bundledRows) {
		var row map[string]string
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			panic(fmt.Sprintf("codegen: tasks.jsonl: %v", err))
		}
		prompt := row["prompt"]
		delete(row, "prompt")
		tasks = append(tasks, envcore.Task{Prompt: prompt, Fields: row})
	}
	return tasks
}

var definition = regexp.MustCompile(`(?m)^def[ \t]+([\pL\pN_]+)`)

// checkTask finds what it can without running Python. Grading finds the rest.
func checkTask(task envcore.Task) error {
	if name := task.Fields[entryPointField]; !defines(task.Prompt, name) {
		return fmt.Errorf("the prompt must be Python that defines the %s, %.64q", entryPointField, name)
	}
	if !defines(task.Fields[testField], "check") {
		return errors.New("the test must define check(candidate)")
	}
	return nil
}

func defines(source, function string) bool {
	for _, match := range definition.FindAllStringSubmatch(source, -1) {
		if match[1] == function {
			return true
		}
	}
	return false
}
