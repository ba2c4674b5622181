package codegen

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// readFunctionProblem reads a task whose tests are Python, as HumanEval's and MBPP's are.
// It finds what it can without running them. Grading finds the rest.
func readFunctionProblem(task envcore.Task) (p problem, err error) {
	setup, tests, err := readTests(task.Fields)
	if err != nil {
		return p, err
	}
	p.reference = cmp.Or(task.Fields[canonicalField], task.Fields[codeField])
	p.referenceMustPass = p.reference != ""
	s := &script{reference: p.reference, source: setup + "\n" + strings.Join(tests, "\n")}
	p.tests = s

	name := task.Fields[entryPointField]
	switch {
	case !defines(s.source, "check") && testMethod.MatchString(s.source):
		return p, errors.New("tests that are methods of a class are not supported: write asserts or test_ functions")
	case name == "":
		if s.functions = testedFunctions(s.source, p.reference); s.functions == nil {
			return p, fmt.Errorf("the tests call no function of the solution by name: add an %s", entryPointField)
		}
	case !identifier.MatchString(name):
		return p, fmt.Errorf("the %s must be a function's name, not %.64q", entryPointField, name)
	case !defines(s.source, "check") && !slices.Contains(calledNames(s.source), name):
		return p, fmt.Errorf("the tests must define check(candidate), or call %s", name)
	default:
		s.functions = []string{name}
	}
	switch {
	case defines(task.Prompt, s.functions[0]):
		s.prompt = task.Prompt
		return p, nil
	case name != "" && strings.Contains("\n"+task.Prompt, "\ndef ") && !defines(p.reference, name):
		return p, fmt.Errorf("the prompt is Python, but does not define the %s, %.64q", entryPointField, name)
	}
	p.instructions = func() string { return describeInterface(s) }
	if cases := literalCases(tests, s.functions[0]); cases != nil && strings.TrimSpace(setup) == "" {
		p.tests = &caseList{loader: "gymd_candidate", entryPoint: s.functions[0], cases: cases, matches: sameLiteral}
	}
	return p, nil
}

// readTests prefers MBPP's lists to a test column, unless the row has HumanEval's entry_point too.
func readTests(fields map[string]string) (setup string, tests []string, err error) {
	lists := map[string][]string{}
	for _, field := range []string{importsField, testListField, challengeField} {
		if lists[field], err = readList(fields, field); err != nil {
			return "", nil, err
		}
	}
	tests = slices.Concat(lists[testListField], lists[challengeField])
	if test := fields[testField]; test != "" && (tests == nil || fields[entryPointField] != "") {
		tests = []string{test}
	}
	if tests == nil {
		return "", nil, fmt.Errorf("there are no tests: a task needs %s, %s or %s", testField, testListField, inputOutputField)
	}
	return strings.Join(append(lists[importsField], fields[setupField]), "\n"), tests, nil
}

// literalCases returns nil unless every test is a [literalCase].
func literalCases(tests []string, function string) (cases []testCase) {
	for _, test := range tests {
		c, ok := literalCase(test, function)
		if !ok {
			return nil
		}
		cases = append(cases, c)
	}
	return cases
}

var (
	identifier      = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	definition      = regexp.MustCompile(`(?m)^(def|class)[ \t]+([\pL\pN_]+)`)
	callOrOtherText = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|(?:\.|\bdef |\bclass )\w+|([\pL_][\pL\pN_]*)[ \t]*\(`)
	testMethod      = regexp.MustCompile(`(?m)^[ \t]+def[ \t]+test\w*\(self\b`)
	importLine      = regexp.MustCompile(`(?m)^[ \t]*from .* import .*`)

	// notSolutions are the keywords and built-in functions that tests put before a bracket.
	notSolutions = strings.Fields(`assert and or not in is if elif else for while with return lambda abs all any bool bytes complex dict
		enumerate filter float frozenset int isinstance iter len list map max min next print range repr reversed round set sorted str sum tuple type zip`)
)

// defines reports whether source has such a function at its margin.
func defines(source, function string) bool { return definitions(source)[function] == "def" }

// definitions maps each name that source defines at its margin to "def" or "class".
func definitions(source string) map[string]string {
	kinds := map[string]string{}
	for _, match := range definition.FindAllStringSubmatch(source, -1) {
		kinds[match[2]] = match[1]
	}
	return kinds
}

func calledNames(source string) (names []string) {
	for _, match := range callOrOtherText.FindAllStringSubmatch(source, -1) {
		if match[1] != "" && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// testedFunctions returns the reference's functions that the tests call. If there are none,
// it is the first function that they call and nothing else provides.
func testedFunctions(tests, reference string) (functions []string) {
	own, solution := definitions(tests), definitions(reference)
	called := slices.DeleteFunc(calledNames(tests), func(name string) bool { return own[name] != "" || solution[name] == "class" })
	for _, name := range called {
		if solution[name] == "def" {
			functions = append(functions, name)
		}
	}
	if functions != nil || own["check"] != "" {
		return functions
	}
	imported := strings.FieldsFunc(strings.Join(importLine.FindAllString(tests, -1), " "), func(r rune) bool { return r == ' ' || r == ',' })
	for _, name := range called {
		if !slices.Contains(notSolutions, name) && !slices.Contains(imported, name) {
			return []string{name}
		}
	}
	return nil
}

// describeInterface tells the model what the tests call, and with what classes. It shows no test.
func describeInterface(s *script) string {
	var signatures []string
	for _, name := range s.functions {
		parameters := regexp.MustCompile(`(?m)^def[ \t]+`+name+`[ \t]*(\(.*?\))[ \t]*(?::|->)`).FindAllStringSubmatch(s.reference, -1)
		if parameters != nil {
			name += parameters[len(parameters)-1][1]
		}
		signatures = append(signatures, "`"+name+"`")
	}
	text := "Define " + strings.Join(signatures, " and ") + " in Python."
	code := strings.ReplaceAll(s.reference+"\n"+s.source, "\r\n", "\n")
	for _, name := range calledNames(s.source) {
		if definitions(code)[name] == "class" {
			class := regexp.MustCompile(`(?m)^class[ \t]+` + name + `\b.*(?:\n(?:[ \t].*|$))*`).FindString(code)
			text += "\n\nThe tests pass it objects of this class:\n```python\n" + strings.TrimSpace(class) + "\n```"
		}
	}
	return text
}
