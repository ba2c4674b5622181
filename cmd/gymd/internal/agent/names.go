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

// asFunctions renames the tools whose names a function can't have. The others always keep theirs.
func asFunctions(tools []envcore.ToolInfo) (functions []envcore.ToolInfo, toolOf map[string]string) {
	functions, toolOf = slices.Clone(tools), map[string]string{}
	for _, tool := range tools {
		if functionName(tool.Name) == tool.Name {
			toolOf[tool.Name] = tool.Name
		}
	}
	for i, tool := range tools {
		nearest := functionName(tool.Name)
		name := nearest
		for n := 2; cmp.Or(toolOf[name], tool.Name) != tool.Name; n++ { // another tool has it
			suffix := "_" + strconv.Itoa(n)
			name = nearest[:min(len(nearest), maxFunctionName-len(suffix))] + suffix
		}
		functions[i].Name, toolOf[name] = name, tool.Name
	}
	return functions, toolOf
}
