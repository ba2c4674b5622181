package engine

import (
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// Define is envcore.Define for an environment that is not a Go type.
func Define(d driver.Driver, spec envcore.Spec) (*envcore.Kind, error) {
	*driver.Reveal(&spec) = d
	return envcore.Define[noGoType](nil, spec)
}

type noGoType = envcore.Environment[envcore.Empty, envcore.Empty, envcore.Empty]

// DefineTool is envcore.Tool for a tool that is not a Go method.
func DefineTool(tool driver.Tool) (def envcore.ToolDef) {
	*driver.Reveal(&def) = tool
	return def
}

// ReplacePython returns a copy of a kind with another tool in place of its
// envcore.PythonTool. A kind that has none is returned as it is.
func ReplacePython(kind *envcore.Kind, python envcore.ToolDef) (*envcore.Kind, error) {
	spec, replaced := kind.Spec(), false
	spec.Tools, spec.RunsCode = slices.Clone(spec.Tools), driver.Reveal(kind).RunsOwnCode
	for i := range spec.Tools {
		if tool := driver.Reveal(&spec.Tools[i]); tool.RunsCode {
			*tool, replaced = *driver.Reveal(&python), true
		}
	}
	if !replaced {
		return kind, nil
	}
	return Define(driver.Reveal(kind).Driver, spec)
}
