package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Tool is the part of an envcore.ToolDef that doesn't depend on where its body runs.
type Tool struct {
	mcp.Tool

	Aliases  []string // names that are callable and not listed
	RunsCode bool     // it needs the sandbox
	Pool     Pool     // nil unless its body is in another process

	// Run gets a JSON object.
	Run func(ctx context.Context, arguments jsonx.Value) (Reply, error)
}

// A Reply is a tool's result, with two facts that MCP has no place for.
type Reply struct {
	*mcp.CallToolResult
	Wrapped bool // the tool's value is under "result" in the structured content
	Encoded bool // gymd has made the result from a value, so it is only text and valid JSON
}

// PythonAliases are the names by which models know the built-in tool python.
var PythonAliases = []string{PythonLabel, PythonLabel + ".run"}

// BuiltinLabels are those by which a mounted server may take over a built-in tool.
var BuiltinLabels = []string{PythonLabel, "container", "browser"}

// PythonLabel is the label of a server that takes over python.
const PythonLabel = "code_interpreter"

// CodeArguments are those of a tool that runs Python.
type CodeArguments struct {
	Code string `json:"code" jsonschema:"the Python code to run"`
}

// ArgumentObject accepts a tool's arguments as models send them: an object, nothing, or an object in a string.
func ArgumentObject(arguments []byte) ([]byte, error) {
	if jsonx.Kind(arguments) == '"' {
		arguments = jsonx.Unquote(arguments)
		if err := jsonx.Screen(arguments); err != nil {
			return nil, err
		}
		if err := jsonx.Valid(arguments); err != nil && len(arguments) > 0 {
			return nil, fmt.Errorf("the string must hold a JSON object: %w", err)
		}
	}
	if jsonx.Absent(arguments) {
		return []byte("{}"), nil
	}
	if jsonx.Kind(arguments) != '{' {
		return nil, errors.New("must be an object")
	}
	return arguments, nil
}

// AsksForInput stands in for the SDK's NeedsInput, which is false until the result is sent.
func AsksForInput(res *mcp.CallToolResult) bool {
	return res.InputRequests != nil || res.RequestState != ""
}

// reservedNames are the trainer's verbs. An agent must not seem to have them.
var reservedNames = []string{"reset", "step", "state", "close"}

// CheckToolNames lists the names that are reserved, and those that break MCP's rule.
func CheckToolNames(names ...string) error {
	var reserved, malformed []string
	for _, name := range names {
		if len(name) <= len("reset") && slices.Contains(reservedNames, strings.ToLower(name)) {
			reserved = append(reserved, name)
		} else if name == "" || len(name) > 128 || strings.ContainsFunc(name, outsideToolNames) {
			malformed = append(malformed, name)
		}
	}
	var errs []error
	if reserved != nil {
		errs = append(errs, fmt.Errorf("reserved tool names %q: no tool may be called %s, in any letter case", reserved, strings.Join(reservedNames, ", ")))
	}
	if malformed != nil {
		errs = append(errs, fmt.Errorf("malformed tool names %q: use 1 to 128 letters, digits, dots, _ or -", malformed))
	}
	return errors.Join(errs...)
}

func outsideToolNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-' && r != '.'
}
