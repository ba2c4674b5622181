// Package version says which build of gymd is running.
package version

import "runtime/debug"

const module = "github.com/gymd-dev/gymd"

// stamped is set by the linker, in a release's build.
var stamped string

// String returns the stamped version, or the module's as Go recorded it, or "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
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
