package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// findPythons returns the interpreters to try, best first.
func findPythons(named string) ([]string, error) {
	if named != "" {
		path, err := resolve(named)
		if err != nil {
			return nil, fmt.Errorf("%s is not Python 3.9 or later: %w", named, err)
		}
		return []string{path}, nil
	}
	var found []string
	for _, name := range []string{"python3", "/usr/local/bin/python3", "/usr/bin/python3"} {
		if path, err := resolve(name); err == nil && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	if found == nil {
		return nil, errors.New("running code needs Python 3.9 or later: install python3, or name one with --python")
	}
	return found, nil
}

// resolve asks an interpreter where it is, since name may be a shim that needs the user's variables.
func resolve(name string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, name, "-I", "-c", "import sys; assert sys.version_info >= (3, 9); print(sys.executable)").Output()
	return strings.TrimSpace(string(out)), err
}
