package codegen

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// isolatedRuns is how many of a program's tests get a new process.
const isolatedRuns = 16

// readAPPSProblem reads a task whose tests are inputs and outputs. Many of its solutions are
// not plain Python, or print another valid answer, so their failure says little of the task.
func readAPPSProblem(task envcore.Task) (p problem, err error) {
	var tests struct {
		Inputs, Outputs []json.RawMessage
		Function        string `json:"fn_name"`
	}
	if err := json.Unmarshal(strictJSON(task.Fields[inputOutputField]), &tests); err != nil {
		return p, fmt.Errorf("%s must be an object with lists of inputs and outputs: %w", inputOutputField, err)
	}
	if len(tests.Inputs) != len(tests.Outputs) {
		return p, fmt.Errorf("%s has %d inputs but %d outputs", inputOutputField, len(tests.Inputs), len(tests.Outputs))
	} else if len(tests.Inputs) == 0 {
		return p, fmt.Errorf("there are no tests: %s has no inputs", inputOutputField)
	}
	solutions, err := readList(task.Fields, solutionsField)
	if err != nil {
		return p, err
	}
	p.reference = cmp.Or(solutions...)

	instructions := "Write a Python program that reads standard input and writes standard output."
	switch name := cmp.Or(tests.Function, task.Fields[functionField]); {
	case name == "":
		p.tests = programCases(tests.Inputs, tests.Outputs)
	case !identifier.MatchString(name):
		return p, fmt.Errorf("%s must be a function's name, not %.64q", functionField, name)
	default:
		p.tests, instructions = callCases(name, tests.Inputs, tests.Outputs), "Define `"+name+"` in Python."
	}
	if starter := strings.Trim(task.Fields[starterField], "\r\n"); strings.TrimSpace(starter) != "" {
		instructions += " Give all the code, starting from this:\n```python\n" + strings.TrimRight(starter, " \t\r\n") + "\n```"
	}
	p.instructions = func() string { return instructions }
	return p, nil
}

func programCases(inputs, outputs []json.RawMessage) *caseList {
	l := &caseList{loader: "gymd_program", isolated: isolatedRuns}
	hasDecimals := false
	for i := range inputs {
		want := streamText(outputs[i])
		l.cases = append(l.cases, testCase{"gymd_program.run " + streamText(inputs[i]), want})
		hasDecimals = hasDecimals || hasDecimal(want)
	}
	l.matches = func(got, want string) bool { return sameOutput(got, want, hasDecimals) }
	return l
}

// streamText reads what a program reads or writes: a text, or a list of lines, each a text or a list of words.
func streamText(raw json.RawMessage) string {
	value, _ := decodeJSON(raw) // it is part of valid JSON
	lines, isList := value.([]any)
	if !isList {
		return words(value)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimSuffix(words(line), "\n") + "\n")
	}
	return text.String()
}

func words(value any) string {
	list, isList := value.([]any)
	if !isList && value != nil {
		return fmt.Sprint(value)
	}
	var parts []string
	for _, item := range list {
		parts = append(parts, words(item))
	}
	return strings.Join(parts, " ")
}

func callCases(function string, inputs, outputs []json.RawMessage) *caseList {
	l := &caseList{loader: "gymd_apps", entryPoint: function}
	for i := range inputs {
		l.cases = append(l.cases, testCase{"gymd_apps.call " + string(inputs[i]), string(outputs[i])})
	}
	// APPS wraps each output of its Codewars problems in a list, and nothing else tells them apart.
	mayBeWrapped := !slices.ContainsFunc(outputs, func(output json.RawMessage) bool {
		var list []json.RawMessage
		return json.Unmarshal(output, &list) != nil || len(list) != 1
	})
	l.matches = func(gotText, wantText string) bool {
		got, err := decodeJSON(strictJSON(gotText))
		want, _ := decodeJSON([]byte(wantText)) // it is part of valid JSON
		return err == nil && (sameValue(got, want) || mayBeWrapped && sameValue([]any{got}, want))
	}
	return l
}

var stringOrInfinity = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Infinity`)

// strictJSON turns the Infinity that Python writes into a number that is read as the same.
func strictJSON(text string) []byte {
	if !strings.Contains(text, "Infinity") {
		return []byte(text)
	}
	return stringOrInfinity.ReplaceAllFunc([]byte(text), func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("1e999")
	})
}

// decodeJSON keeps numbers as they are written, since they may be huge.
func decodeJSON(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
