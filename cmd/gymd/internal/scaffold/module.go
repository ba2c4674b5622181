package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// moduleFiles returns a go.mod and a go.sum with all the versions that gymd's own have,
// so that the module builds with no go mod tidy, and writing it needs neither Go nor a network.
func moduleFiles(name, source string) (mod, sum []byte, err error) {
	gymdPath := filepath.Join(source, "go.mod")
	gymdText, err := os.ReadFile(gymdPath)
	if err != nil {
		return nil, nil, err
	}
	gymd, err := modfile.Parse(gymdPath, gymdText, nil)
	if err != nil {
		return nil, nil, err
	}
	if sum, err = os.ReadFile(filepath.Join(source, "go.sum")); err != nil {
		return nil, nil, err
	}

	path := "example.com/" + name // a bare name could be that of a standard package
	if err := module.CheckPath(path); err != nil {
		return nil, nil, err
	}
	mod = fmt.Appendf(nil, "module %s\n\n", path)
	if gymd.Go != nil {
		mod = fmt.Appendf(mod, "go %s\n\n", gymd.Go.Version)
	}
	mod = fmt.Appendf(mod, "require %s v0.0.0\n\nrequire (\n", gymdModule)
	slices.SortFunc(gymd.Require, func(a, b *modfile.Require) int { return strings.Compare(a.Mod.Path, b.Mod.Path) })
	for _, r := range gymd.Require {
		mod = fmt.Appendf(mod, "\t%s %s // indirect\n", r.Mod.Path, r.Mod.Version)
	}
	return fmt.Appendf(mod, ")\n\nreplace %s => %s\n", gymdModule, modfile.AutoQuote(source)), sum, nil
}
