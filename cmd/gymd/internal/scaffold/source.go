package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/mod/modfile"
)

const gymdModule = "github.com/gymd-dev/gymd"

// findSource returns the absolute path of gymd's source, which is given unless that is empty.
func findSource(given string) (string, error) {
	if given != "" {
		if !isSource(given) {
			return "", fmt.Errorf("%s is not gymd's source: it has no go.mod of %s", given, gymdModule)
		}
		return filepath.Abs(given)
	}
	dirs := likelySources()
	if i := slices.IndexFunc(dirs, isSource); i >= 0 {
		return dirs[i], nil
	}
	return "", errors.New("a Go environment builds with gymd's source, which was not found: " +
		"give --source the path of a clone, or of the folder named source in gymd's archive")
}

// likelySources lists first the places that hold the source of this very binary.
func likelySources() (dirs []string) {
	if binary, err := os.Executable(); err == nil {
		if binary, err = filepath.EvalSymlinks(binary); err == nil {
			dirs = append(dirs, filepath.Join(filepath.Dir(binary), "source")) // in an unpacked archive
		}
	}
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) { // unless built with -trimpath
		dirs = append(dirs, withParents(filepath.Dir(file))...)
	}
	if dir, err := os.Getwd(); err == nil {
		dirs = append(dirs, withParents(dir)...)
	}
	return dirs
}

func withParents(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, withParents(parent)...)
	}
	return []string{dir}
}

func isSource(dir string) bool {
	data, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && modfile.ModulePath(data) == gymdModule
}
