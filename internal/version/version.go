// Package version says which build of gymd is running.
package version

import "runtime/debug"

const module = "github.com/gymd-dev/gymd"

// String returns the module's version as Go recorded it, or "devel".
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module && m.Version != "" && m.Version != "(devel)" {
			return m.Version
		}
	}
	return "devel"
}
