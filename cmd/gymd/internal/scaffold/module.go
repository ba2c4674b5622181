package scaffold

import (
	"os"
	"path/filepath"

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
	file := new(modfile.File)
	if err := file.AddModuleStmt(path); err != nil {
		return nil, nil, err
	}
	if gymd.Go != nil {
		if err := file.AddGoStmt(gymd.Go.Version); err != nil {
			return nil, nil, err
		}
	}
	required := []*modfile.Require{{Mod: module.Version{Path: gymdModule, Version: "v0.0.0"}}}
	for _, r := range gymd.Require {
		required = append(required, &modfile.Require{Mod: r.Mod, Indirect: true})
	}
	file.SetRequireSeparateIndirect(required)
	if err := file.AddReplace(gymdModule, "", source, ""); err != nil {
		return nil, nil, err
	}
	file.Cleanup()
	mod, err = file.Format()
	return mod, sum, err
}
