package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxDepth    = 3  // of a task below the folder that is loaded
	maxReported = 10 // bad tasks in one error
)

// Load reads the task in dir, or else the tasks below it, in the order of their paths. Their names are distinct.
func Load(dir string, opts Options) ([]*Task, error) {
	folders, err := find(dir, maxDepth)
	if err != nil {
		return nil, err
	}
	if len(folders) == 0 {
		return nil, fmt.Errorf("%s has no tasks: a task is a folder with task.toml, instruction.md and tests/test.sh", dir)
	}
	var tasks []*Task
	var bad []error
	folderOf := map[string]string{}
	for _, folder := range folders {
		task, err := Read(folder, opts)
		if err == nil {
			task.loadedFrom = dir
		}
		if err == nil && folderOf[task.Name] != "" {
			err = fmt.Errorf("its name, %q, is also that of %s", task.Name, folderOf[task.Name])
		}
		if err == nil && opts.Check != nil {
			err = opts.Check(task)
		}
		if err != nil {
			bad = append(bad, fmt.Errorf("task %s: %w", folder, err))
			continue
		}
		tasks, folderOf[task.Name] = append(tasks, task), folder
	}
	if len(bad) > 0 && (!opts.SkipBad || len(tasks) == 0) {
		skipping := "loads the rest, and reports each"
		if len(tasks) == 0 {
			skipping = "would leave none"
		}
		return nil, fmt.Errorf("%w\n%d of %d tasks can't be loaded: --skip-bad-tasks %s",
			errors.Join(bad[:min(len(bad), maxReported)]...), len(bad), len(folders), skipping)
	}
	for _, err := range bad {
		cmp.Or(opts.Logger, slog.Default()).Warn("skipped a bad task", "error", err)
	}
	return tasks, nil
}

// find lists the folders that are meant as tasks, so that one with a file missing is reported and not passed over.
func find(dir string, depth int) (folders []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return slices.Contains([]string{"task.toml", "task.yaml", "instruction.md"}, entry.Name())
	}) {
		return []string{dir}, nil
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if depth == 0 || strings.HasPrefix(entry.Name(), ".") || !isDir(path) {
			continue
		}
		below, err := find(path, depth-1)
		if err != nil {
			return nil, err
		}
		folders = append(folders, below...)
	}
	return folders, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
