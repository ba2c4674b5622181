//go:build amd64 || arm64

package shell

import (
	"slices"
	"strings"
)

// Shows reports whether a machine with this [Config.Root] can read a path of the host. Both are absolute, and have no links.
func Shows(root, path string) bool {
	holds := func(dir string) bool { return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/") }
	if root != "" {
		return holds(root)
	}
	return slices.ContainsFunc(systemPaths, holds) && !slices.ContainsFunc(notSystemPaths, holds)
}
