package codegen

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// The columns that a task may have beside its prompt.
const (
	// HumanEval
	testField       = "test"
	entryPointField = "entry_point"
	canonicalField  = "canonical_solution"

	// MBPP
	testListField  = "test_list"
	challengeField = "challenge_test_list"
	setupField     = "test_setup_code"
	importsField   = "test_imports"
	codeField      = "code"

	// APPS
	inputOutputField = "input_output"
	functionField    = "fn_name"
	starterField     = "starter_code"
	solutionsField   = "solutions"
)

var optionalFields = []string{
	testField, entryPointField, canonicalField,
	testListField, challengeField, setupField, importsField, codeField,
	inputOutputField, functionField, starterField, solutionsField,
}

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

// A problem is a task as it is graded.
type problem struct {
	tests suite

	reference         string // the task's own solution, if it has one
	referenceMustPass bool   // so the task is broken if it doesn't

	// instructions say what the tests need of a solution. It is nil if the prompt says so already.
	instructions func() string
}

// readProblem tells the kind of a task by its columns.
func readProblem(task envcore.Task) (problem, error) {
	if task.Fields[inputOutputField] != "" && task.Fields[testField] == "" && task.Fields[testListField] == "" {
		return readAPPSProblem(task)
	}
	return readFunctionProblem(task)
}

func readList(fields map[string]string, name string) (list []string, _ error) {
	if text := fields[name]; text != "" && json.Unmarshal([]byte(text), &list) != nil {
		return nil, fmt.Errorf("%s must be a list of texts", name)
	}
	return slices.DeleteFunc(list, func(item string) bool { return strings.TrimSpace(item) == "" }), nil
}

// prepareTask refuses a task that could not be graded, and completes the prompt of any other.
func prepareTask(task *envcore.Task) error {
	p, err := readProblem(*task)
	if err != nil || p.instructions == nil {
		return err
	}
	if task.Fields[solutionsField] != "" { // there may be hundreds, and each stored episode holds its task
		first, _ := json.Marshal([]string{p.reference})
		task.Fields[solutionsField] = string(first)
	}
	instructions := "\n\n" + p.instructions()
	task.Prompt = strings.TrimRight(task.Prompt, "\r\n") + instructions
	for i, message := range slices.Backward(task.Messages) {
		if message.Role == "user" {
			task.Messages[i].Content = strings.TrimRight(message.Content, "\r\n") + instructions
			break
		}
	}
	return nil
}

func auditTask(task envcore.Task) (reference, empty []envcore.CallToolAction) {
	submit := func(code string) []envcore.CallToolAction {
		return []envcore.CallToolAction{{ToolName: "submit", Arguments: submitArgs{code}}}
	}
	if p, err := readProblem(task); err == nil && p.reference != "" {
		reference = submit(p.reference)
	}
	return reference, submit("")
}
