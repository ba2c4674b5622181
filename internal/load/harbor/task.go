// Package harbor reads task folders in the format of Harbor 0.26, as they are.
package harbor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Task is one task folder. Its paths on the host are absolute.
type Task struct {
	Name        string // [task].name, or else the folder's name
	Dir         string
	Instruction string         // without the canary lines at its start
	Metadata    map[string]any // [metadata], as TOML decodes it

	// TestsDir has test.sh, and goes to /tests. SolutionDir has solve.sh, goes to /solution, and is
	// empty if the task has no solution. FilesDir, if not empty, is copied into the working folder before the
	// agent starts. A symbolic link in any of them leads to a place inside Dir.
	TestsDir, SolutionDir, FilesDir string

	// Image is the task's docker_image, and BuildDir the folder of its Dockerfile. At most one is set.
	// With neither, the task needs a root from elsewhere. See [Task.Root].
	Image, BuildDir string
	BuildTimeout    time.Duration

	Env     []string // NAME=value, sorted; they override the image's
	Workdir string   // if not empty, it overrides the image's
	Network bool     // the episode gets the network: Options.Network allows it, and the task doesn't forbid it

	CPUs            float64 // 0 if the task doesn't say
	Memory, Storage int64   // bytes; 0 if the task doesn't say

	// Solution has the agent's user and timeout, and variables of its own.
	Agent, Verifier, Solution Phase

	loadedFrom string // the folder that Load was given
}

// A Phase says how the agent, the tests or the reference solution runs.
type Phase struct {
	Timeout time.Duration // 0 is no limit; the verifier always has one
	User    string        // a name or a uid; if empty, the image's
	Env     []string      // NAME=value, sorted; they override the task's
}

// Options are what the user allows tasks to do. The zero value allows the least.
type Options struct {
	// Network gives the network to tasks that don't forbid it. Without it, a task that asks for the
	// network is refused, and one that says nothing runs without, though Harbor would connect it.
	Network bool
	// Offline runs every task without the network, whatever it asks for. Harbor's tools write their
	// default, a public network, into tasks that make no use of one.
	Offline bool
	// HostVariables are the names that ${NAME} in task.toml may read from this process's
	// environment. Any other name counts as unset.
	HostVariables []string
	// RootsOnly accepts a task whatever network and host variables it asks for. It is for a
	// caller that prepares roots, and runs no task.
	RootsOnly bool

	// Check, if not nil, is called by Load with each task that it has read. An error makes the task a bad one.
	Check func(*Task) error
	// SkipBad makes Load log and leave out a bad task, unless none would be left.
	SkipBad bool
	Logger  *slog.Logger // nil is slog's default
}

// An UnsupportedError refuses a valid task that needs what gymd lacks.
type UnsupportedError struct {
	Needs []string // such as "a GPU (environment.gpus)"
}

func (e *UnsupportedError) Error() string {
	return "gymd can't give it " + strings.Join(e.Needs, ", or ")
}

// Read reads the task in dir. Its errors leave it to the caller to name dir.
func Read(dir string, opts Options) (*Task, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	t := &Task{Name: filepath.Base(dir), Dir: dir}
	if !t.has("task.toml") && t.has("task.yaml") {
		return nil, errors.New("it has Terminal-Bench 1's task.yaml and no task.toml: convert it with `harbor task migrate`")
	}
	config, err := t.text("task.toml")
	if err != nil {
		return nil, err
	}
	needs, err := t.configure(config, opts)
	if err != nil {
		return nil, fmt.Errorf("task.toml: %w", err)
	}
	if t.has("environment/docker-compose.yaml") {
		needs = append(needs, "Docker Compose (environment/docker-compose.yaml)")
	}
	if len(needs) > 0 {
		return nil, &UnsupportedError{needs}
	}
	if err := t.readFiles(); err != nil {
		return nil, err
	}
	return t, nil
}

// canary matches the comments that mark a benchmark's text, and the blank lines after them.
var canary = regexp.MustCompile(`(?i)\A(?:[^\S\n]*(?:<!--.*canary.*-->|#.*canary.*)[^\S\n]*(?:\n|\z))*(?:[^\S\n]*(?:\n|\z))*`)

func (t *Task) readFiles() error {
	instruction, err := t.text("instruction.md")
	if err != nil {
		return err
	}
	if t.Instruction = canary.ReplaceAllString(instruction, ""); t.Instruction == "" {
		return errors.New("instruction.md is empty")
	}
	if t.TestsDir, err = t.scriptFolder("tests", "test.sh"); err != nil {
		return err
	}
	if t.has("solution/solve.sh") {
		if t.SolutionDir, err = t.scriptFolder("solution", "solve.sh"); err != nil {
			return err
		}
	}
	environment := filepath.Join(t.Dir, "environment")
	switch entries, _ := os.ReadDir(environment); { // the folder is optional
	case t.has("environment/Dockerfile"):
		if t.Image == "" {
			t.BuildDir = environment
		}
	case len(entries) > 0:
		t.FilesDir = environment
		return t.checkTree("environment")
	}
	return nil
}

func (t *Task) has(name string) bool {
	_, err := os.Lstat(filepath.Join(t.Dir, name))
	return err == nil
}

// resolve follows the links in name, which must not lead out of the task: a task could otherwise
// show the policy any file of the host.
func (t *Task) resolve(name string) (string, fs.FileInfo, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(t.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("%s is missing", name)
	} else if err != nil {
		return "", nil, err
	}
	if !within(t.Dir, path) {
		return "", nil, fmt.Errorf("%s is a link that leads out of the task's folder", name)
	}
	info, err := os.Stat(path)
	return path, info, err
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

const maxFileSize = 16 << 20

func (t *Task) bytes(name string) ([]byte, error) {
	path, info, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s must be a file of at most %d MiB", name, maxFileSize>>20)
	}
	return os.ReadFile(path)
}

// text reads a file with its line ends as Python gives them to Harbor.
func (t *Task) text(name string) (string, error) {
	data, err := t.bytes(name)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not UTF-8 text", name)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func (t *Task) scriptFolder(folder, script string) (string, error) {
	data, err := t.bytes(folder + "/" + script)
	if err != nil {
		return "", err
	}
	if line, _, _ := bytes.Cut(data, []byte("\n")); bytes.ContainsRune(line, '\r') {
		return "", fmt.Errorf("%s/%s has Windows line ends, which a shell misreads: save it with LF", folder, script)
	}
	return filepath.Join(t.Dir, folder), t.checkTree(folder)
}

// checkTree checks what is copied into an episode, through any links. Above are the folders that hold it.
func (t *Task) checkTree(name string, above ...string) error {
	path, info, err := t.resolve(name)
	switch {
	case err != nil:
		return err
	case filepath.Base(name) == ".harborignore" && !within("environment", name):
		return &UnsupportedError{[]string{"ignore rules (" + name + ")"}}
	case info.Mode().IsRegular():
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is not a file, a folder or a link", name)
	case path == t.Dir || slices.Contains(above, path):
		return fmt.Errorf("%s is a link to a folder that holds it", name)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil {
			err = t.checkTree(filepath.Join(name, entry.Name()), append(above, path)...)
		}
	}
	return err
}
