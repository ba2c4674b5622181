package terminal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/harbor"
	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/internal/process/shell"
)

// A loader gives task folders their roots.
type loader struct {
	settings
	cache  image.Cache
	log    *slog.Logger
	shared *image.Root // of --image; the host's has no Dir

	tasks  catalog
	warned map[string]bool // by the root's ID

	unbuilt []string // the tasks whose Dockerfiles --image replaces
}

// load reads the tasks of some folders, or else the bundled ones, and finds or unpacks each task's root.
func load(ctx context.Context, s settings, folders taskfile.Folders) (_ catalog, splits []envcore.Split, err error) {
	l := loader{settings: s, cache: image.Cache{Progress: os.Stderr}, log: folders.Logger, tasks: catalog{}, warned: map[string]bool{}}
	if len(folders.Sources) == 0 {
		source, err := bundledSource(ctx, l.cache)
		if err != nil {
			return nil, nil, err
		}
		folders.Sources, l.image = []taskfile.File{source}, cmp.Or(l.image, hostImage)
	}
	if l.image == hostImage {
		l.shared = new(image.Root)
	} else if l.image != "" {
		if l.shared, err = l.cache.Open(ctx, l.image); err != nil {
			return nil, nil, fmt.Errorf("--image: %w", err)
		}
	}

	var names []string
	listed := map[string][]envcore.Task{}
	for _, source := range folders.Sources {
		_, err := harbor.Load(source.Path, harbor.Options{
			Network: s.network, Offline: s.offline, HostVariables: s.passEnv, SkipBad: folders.SkipBad, Logger: l.log,
			Check: func(folder *harbor.Task) error {
				t, err := l.add(ctx, folder)
				if err == nil {
					listed[source.Split] = append(listed[source.Split], t)
				}
				return err
			},
		})
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, nil, fmt.Errorf("--tasks: %w", err)
		}
		if !slices.Contains(names, source.Split) {
			names = append(names, source.Split)
		}
	}
	if len(l.unbuilt) > 0 {
		l.log.Warn("--image replaces the tasks' Dockerfiles, so what they would copy or install is missing", "tasks", len(l.unbuilt), "first", l.unbuilt[0])
	}
	for _, name := range names {
		splits = append(splits, envcore.SplitOf(name, listed[name]))
	}
	if err := l.checkHidden(); err != nil {
		return nil, nil, err
	}
	return l.tasks, splits, l.tryShared(ctx)
}

// tryShared starts a shell on the root of --image, so that one which can't be used stops the start, and not every episode.
func (l *loader) tryShared(ctx context.Context) error {
	if l.shared == nil || l.shared.Dir == "" {
		return nil
	}
	machine, err := (&task{machine: shell.Config{Root: l.shared.Dir}}).start(ctx)
	if err != nil {
		return fmt.Errorf("--image: %w", err)
	}
	return machine.Close()
}

// add puts a task in the catalog, and returns its listing.
func (l *loader) add(ctx context.Context, folder *harbor.Task) (_ envcore.Task, err error) {
	if !isRoot(folder.Agent.User) { // the task may keep things from that user
		return envcore.Task{}, &harbor.UnsupportedError{Needs: []string{"a user other than root (agent.user)"}}
	}
	root := l.shared
	if root == nil {
		if root, err = folder.Root(ctx, l.cache); err != nil {
			return envcore.Task{}, err
		}
	}
	listed, err := listing(folder.Name, folder.Instruction, os.DirFS(folder.Dir), folder.FilesDir != "", root.ID)
	if err != nil {
		return envcore.Task{}, err
	}
	t := &task{Task: folder, machine: shell.Config{
		Root:    root.Dir,
		Dir:     cmp.Or(folder.Workdir, root.Workdir),
		Files:   folder.FilesDir,
		Env:     slices.Concat(root.Env, folder.Env),
		Private: []string{testsDir, solutionDir, logsDir},
		Network: folder.Network,
		Limits:  shell.Limits{MemoryBytes: cmp.Or(l.memory, folder.Memory), DiskBytes: l.disk},
	}}
	if twin := l.tasks[keyOf(listed)]; twin != nil && twin.machine.Root != root.Dir {
		return envcore.Task{}, fmt.Errorf("it has the name and the files of %s, and another root", twin.Dir)
	}
	l.tasks[keyOf(listed)] = t
	l.warnAbout(root, folder)
	if l.shared != nil && folder.BuildDir != "" {
		l.unbuilt = append(l.unbuilt, folder.Name)
	}
	return listed, nil
}

// isRoot reads a user as Docker writes one, perhaps with a group.
func isRoot(user string) bool {
	name, _, _ := strings.Cut(user, ":")
	return name == "" || name == "root" || name == "0"
}

// warnAbout says once for each image what Docker would honour, and gymd doesn't.
func (l *loader) warnAbout(root *image.Root, first *harbor.Task) {
	if l.warned[root.ID] {
		return
	}
	l.warned[root.ID] = true
	if !isRoot(root.User) {
		l.log.Warn("the shell runs as root, and not as the image's user", "task", first.Name, "user", root.User)
	}
	if len(root.Entrypoint) > 0 {
		l.log.Warn("the image's entrypoint is not run", "task", first.Name, "entrypoint", root.Entrypoint[0])
	}
}

// checkHidden refuses a root that holds any task's folder, since a policy could read the tests there.
func (l *loader) checkHidden() error {
	roots := map[string]bool{}
	for _, t := range l.tasks {
		roots[t.machine.Root] = true
	}
	for root := range roots {
		for _, t := range l.tasks {
			if shell.Shows(root, t.Dir) {
				return fmt.Errorf("the task %s is inside %s, where a policy could read its tests: move the tasks", t.Dir, cmp.Or(root, "the host's system folders"))
			}
		}
	}
	return nil
}
