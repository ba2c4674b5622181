package doctest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// findInTests reports an error unless code is part of a Go file of a package with tests.
func findInTests(code string) error {
	tested, err := testedGo()
	if err == nil && !strings.Contains(tested, flatten(strings.ReplaceAll(code, `"http://127.0.0.1:8000`, `base+"`))) {
		return errors.New("these lines are in no tested Go file: add them, with a test, under internal/test/doctest/snippets")
	}
	return err
}

var testedGo = sync.OnceValues(func() (string, error) {
	var all strings.Builder
	err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return filepath.SkipDir
		case filepath.Ext(path) != ".go":
			return nil
		}
		if tests, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*_test.go")); tests == nil {
			return err
		}
		text, err := os.ReadFile(path)
		all.WriteString(flatten(string(text)))
		return err
	})
	return all.String(), err
})

// flatten keeps the bounds of lines, and drops the spacing that gofmt varies with what is around.
func flatten(code string) string {
	flat := []string{""}
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			flat = append(flat, strings.Join(words, ""))
		}
	}
	return strings.Join(flat, "\n") + "\n"
}
