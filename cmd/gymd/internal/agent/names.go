package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
)

const maxFunctionName = 64

var notInFunctionName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// functionName returns the nearest name that a function may have.
func functionName(tool string) string {
	name := cmp.Or(notInFunctionName.ReplaceAllString(tool, "_"), "_")
	return name[:min(len(name), maxFunctionName)]
}

// names maps the functions that a model sees to tools.
type names map[string]string

// tool leaves an unknown name as it is, for the toolbox to refuse.
func (n names) tool(function string) string { return cmp.Or(n[function], function) }

// asFunctions renames the tools whose names a function can't have. The others always keep theirs.
func asFunctions(tools []envcore.ToolInfo) ([]envcore.ToolInfo, names) {
	functions, taken := slices.Clone(tools), names{}
	for _, tool := range tools {
		if functionName(tool.Name) == tool.Name {
			taken[tool.Name] = tool.Name
		}
	}
	for i, tool := range tools {
		nearest := functionName(tool.Name)
		name := nearest
		for n := 2; cmp.Or(taken[name], tool.Name) != tool.Name; n++ { // another tool has it
			suffix := "_" + strconv.Itoa(n)
			name = nearest[:min(len(nearest), maxFunctionName-len(suffix))] + suffix
		}
		functions[i].Name, taken[name] = name, tool.Name
	}
	return functions, taken
}
