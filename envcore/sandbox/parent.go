package sandbox

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process"
)

//go:embed python/*.py
var sources embed.FS

func source(name string) string {
	text, _ := sources.ReadFile("python/" + name + ".py") // it is embedded
	return string(text)
}

// variables is the whole environment of the parent, and so of every episode.
var variables = []string{
	"PYTHONHASHSEED=0", // sets and their order must repeat with the seed
	"PYTHONUTF8=1", "PYTHONUNBUFFERED=1", "PYTHONNOUSERSITE=1", "PYTHONDONTWRITEBYTECODE=1", "TZ=UTC",
	"MALLOC_ARENA_MAX=1", "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", // each would reserve address space for every thread
}

// findPythons returns the paths of the interpreters to try, best first. It asks each where it is, as it may be a shim.
func findPythons(named string) (found []string, _ error) {
	for _, name := range process.Pythons(named) {
		out, err := process.Output(startTimeout, name, "-I", "-c", "import sys; assert sys.version_info >= (3, 9); print(sys.executable)")
		if path := strings.TrimSpace(string(out)); err == nil && !slices.Contains(found, path) {
			found = append(found, path)
		} else if err != nil && named != "" {
			return nil, fmt.Errorf("%s is not Python 3.9 or later: %w", named, err)
		}
	}
	if found == nil {
		return nil, errors.New("running code needs Python 3.9 or later: install python3, or name one with --python")
	}
	return found, nil
}

// A parent is the warm Python process that forks episodes. See python/gymd_parent.py.
type parent struct {
	*process.Parent
	memory *process.Budget
	folder string                  // holds the scratch folders, unless they are in namespaces
	spares *process.Spares[*child] // one child is kept ready, which takes the fork off a new episode's path
	stop   func()                  // ends it and its children, and removes their files

	lastFilling atomic.Pointer[filling]
}

func (s *Sandbox) startParent() (*parent, error) {
	config := &s.config
	settings := map[string]any{
		"tier": config.Tier, "temp": os.TempDir(), "preload": *driver.Reveal(config),
		"limits": map[string]int64{
			"memory": config.MemoryBytes, "scratch": config.ScratchBytes,
			"threads": maxThreads, "descriptors": maxDescriptors, "files": maxScratchFiles,
		},
		"modules": [][2]string{{"gymd_confine", source("gymd_confine")}, {"gymd_runner", source("gymd_runner")}, {"gymd_parent", source("gymd_parent")}},
	}
	cmd := exec.Command(config.Python, "-c", source("boot"))
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", variables, new(syscall.SysProcAttr)
	if config.Tier != Unconfined {
		if err := confine(config.Tier, s.keepUser, cmd.SysProcAttr, settings); err != nil {
			return nil, err
		}
	}
	input, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	cmd.Stdin = bytes.NewReader(input)
	var hello struct{ Folder string }
	warm, err := process.StartParent(cmd, startTimeout, &hello, nil)
	if err != nil {
		return nil, err
	}
	p := &parent{Parent: warm, memory: s.memory, folder: hello.Folder}
	// An episode that finds no spare forks for itself, and reports any failure.
	p.spares = process.NewSpares(1, process.NewQueue("sandboxes", math.MaxInt32), p.fork, func(error) {})
	p.stop = sync.OnceFunc(func() {
		if p.Close() != nil && p.folder != "" {
			_ = os.RemoveAll(p.folder) // it was killed before it could
		}
		p.spares.Close((*child).close)
	})
	p.spares.Refill()
	context.AfterFunc(p.Life, p.stop)
	return p, nil
}

// A child is one episode's confined Python. Between steps it is stopped, so that
// code can't run on in the background.
type child struct {
	*process.Fork
	parent         *parent
	stdout, stderr output
	clock          *clock
	scratch        string // its folder on the host; empty if the kernel bounds it

	inherited int64 // the memory that it shared with its parent at first
	held      int64 // what it has of the sandbox's budget

	// The last step in which it ran is known by its arrival.
	stepArrived   time.Time
	cpuBeforeStep time.Duration
}

// processBytes is about what a process takes before it grows: its tables, and the pages that it copies.
const processBytes = 1 << 20

func (c *child) hold(bytes int64) {
	c.parent.memory.Add(bytes - c.held)
	c.held = bytes
}

func (p *parent) fork(ctx context.Context) (_ *child, err error) {
	c := &child{parent: p}
	if c.stdout.File, err = newOutputFile(); err == nil {
		c.stderr.File, err = newOutputFile()
	}
	if err == nil {
		c.Fork, err = p.Fork(ctx, c.stdout.File, c.stderr.File)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	if c.clock = newClock(c.Pid); p.folder != "" {
		c.scratch = filepath.Join(p.folder, strconv.FormatUint(c.ID, 10))
	}
	c.inherited = c.clock.latest.resident
	return c, nil
}

// usable sends white space, which fails if the child has died. It then closes the child.
func (c *child) usable() bool {
	_, err := c.Conn.Write([]byte(" "))
	if err != nil {
		c.close()
	}
	return err == nil
}

func (c *child) close() {
	c.hold(0)
	if c.Fork != nil {
		c.Close()
	}
	_, _ = c.stdout.Close(), c.stderr.Close()
}
