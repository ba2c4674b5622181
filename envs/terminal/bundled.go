package terminal

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"sync"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

//go:embed tasks
var embedded embed.FS

var bundledFiles = must(fs.Sub(embedded, "tasks"))

const bundledSplit = "train"

// bundledKind lists the tasks from the binary, and touches no disk before its first episode.
func bundledKind() *envcore.Kind {
	var listed []envcore.Task
	for _, folder := range must(fs.ReadDir(bundledFiles, ".")) {
		files := must(fs.Sub(bundledFiles, folder.Name()))
		instruction := must(fs.ReadFile(files, "instruction.md"))
		listed = append(listed, must(listing(folder.Name(), string(instruction), files, true, "")))
	}
	d := &terminal{settings: defaults, tasks: sync.OnceValues(func() (catalog, error) {
		tasks, _, err := load(context.Background(), defaults, taskfile.Folders{Logger: slog.Default()})
		return tasks, err
	})}
	return must(d.define([]envcore.Split{envcore.SplitOf(bundledSplit, listed)}))
}

// bundledSource copies the bundled tasks to the cache, since a machine is filled from folders.
func bundledSource(ctx context.Context, cache image.Cache) (taskfile.File, error) {
	digest, err := digestOf(bundledFiles, "", ".")
	if err != nil {
		return taskfile.File{}, err
	}
	dir, err := cache.Keep(ctx, "terminal-"+digest, bundledFiles)
	return taskfile.File{Path: dir, Split: bundledSplit}, err
}

// must is for what depends only on the embedded files.
func must[T any](value T, err error) T {
	if err != nil {
		panic("terminal: " + err.Error())
	}
	return value
}
