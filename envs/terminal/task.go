package terminal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/harbor"
	"github.com/gymd-dev/gymd/internal/process/shell"
)

// Harbor's paths inside a machine.
const (
	testsDir    = "/tests"
	solutionDir = "/solution"
	logsDir     = "/logs/verifier"

	testScript  = testsDir + "/test.sh"
	solveScript = solutionDir + "/solve.sh"
)

// A task is a folder that has been given its root.
type task struct {
	*harbor.Task
	machine shell.Config
}

// start returns a machine as the policy first finds it.
func (t *task) start(ctx context.Context) (*shell.Machine, error) {
	host, err := openHost()
	if err != nil {
		return nil, err
	}
	return host.Start(ctx, t.machine)
}

// scriptCommand runs a task's script as Harbor does, by its #! line and whatever its mode.
// The trap lets the shell outlast a script that cleans up with `kill 0`.
func scriptCommand(script string) string {
	return fmt.Sprintf("trap : HUP INT TERM; [ -x %[1]s ] || chmod +x %[1]s; %[1]s", script)
}

// The fields of an [envcore.Task]. They are stored with each episode, so they hold no test and no path.
const (
	nameField   = "name"
	digestField = "digest"
)

// listing returns a task as the engine knows it. Its digest covers what decides the reward, so
// that no episode or result of one version of a task is taken for another's.
func listing(name, instruction string, files fs.FS, copiesEnvironment bool, rootID string) (envcore.Task, error) {
	parts := []string{"task.toml", "instruction.md", "tests"}
	if copiesEnvironment {
		parts = append(parts, "environment")
	}
	digest, err := digestOf(files, rootID, parts...)
	return envcore.Task{Prompt: instruction, Fields: map[string]string{nameField: name, digestField: digest}}, err
}

// digestOf hashes salt, and the names and contents of the files in parts.
func digestOf(files fs.FS, salt string, parts ...string) (string, error) {
	sum := sha256.New()
	_, _ = io.WriteString(sum, salt) // a hash never fails
	add := func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil || info.IsDir() {
			return err
		}
		_, _ = fmt.Fprintf(sum, "%q %d\n", name, info.Size())
		_, err = io.Copy(sum, file)
		return err
	}
	for _, part := range parts {
		if err := fs.WalkDir(files, part, add); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16]), nil
}

// A catalog holds the loaded tasks.
type catalog map[taskKey]*task

type taskKey struct{ name, digest string }

func keyOf(listed envcore.Task) taskKey {
	return taskKey{listed.Fields[nameField], listed.Fields[digestField]}
}

// find fails for the task of a stored episode that has not been loaded, or has changed since.
func (d *terminal) find(listed envcore.Task) (*task, error) {
	tasks, err := d.tasks()
	if err != nil {
		return nil, err
	}
	key := keyOf(listed)
	if t := tasks[key]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the task %q is not among those that are loaded, or has changed: name its folder with --tasks", key.name)
}

func refuseInlineTask(envcore.Task) error {
	return errors.New("terminal's tasks are folders, which --tasks names: pick one with task_index")
}
