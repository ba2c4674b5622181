package mathverify

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/process"
)

//go:embed grader.py
var graderSource string

//go:embed locate.py
var locateSource string

const (
	testedVersion = "0.9.0"
	locateTimeout = time.Minute
)

// locate looks for math-verify, unless that is done. Whether it is missing is settled
// once, so that an answer earns the same all through a run. After a fault it looks again.
func (g *Grader) locate() error {
	g.starting.Wait()
	defer g.starting.Release()
	if g.missing != nil || g.found.Version != "" {
		return g.missing
	}
	found, err := find(g.config.Python)
	if err != nil {
		return g.failed(err)
	}
	g.found = found
	return nil
}

// start returns the sandbox, and first starts it if there is none.
func (g *Grader) start() (_ *sandbox.Sandbox, err error) {
	if err := g.locate(); err != nil {
		return nil, err
	}
	g.starting.Wait()
	defer g.starting.Release()
	if g.closed {
		return nil, fault(errors.New("the grader is closed"))
	} else if g.box != nil || g.missing != nil {
		return g.box, g.missing
	}
	if g.box, err = g.found.start(g.config); err != nil {
		if err = g.failed(err); errors.Is(err, ErrMissing) {
			g.log.Warn("math-verify can't run here, so "+numbersOnly, "why", err)
		}
		return nil, err
	} else if g.box.Tier() == sandbox.Unconfined {
		g.log.Warn("math-verify runs unconfined, with this server's own rights")
	}
	return g.box, nil
}

// failed returns err as a fault if it may pass, and otherwise records that the grader is missing.
func (g *Grader) failed(err error) error {
	if isTransient(err) {
		return fault(err)
	}
	g.missing = missingError{err}
	return g.missing
}

type missingError struct{ error }

func (missingError) Is(target error) bool { return target == ErrMissing }

// isTransient reports whether err comes of the machine's state, and not of what is installed on it.
func isTransient(err error) bool {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		return true // it was killed
	}
	causes := []error{os.ErrDeadlineExceeded, syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ENOSPC}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// An installation is what locate.py prints.
type installation struct {
	Python  string
	TooOld  bool     `json:"too_old"`
	Version string   // of math-verify; empty if there is none
	Folders []string // that hold it and what it imports
}

// find looks for math-verify in the named interpreter, or else in the first of the sandbox's usual ones that has it.
func find(named string) (installation, error) {
	var lacking string
	for _, name := range process.Pythons(named) {
		var found installation
		out, err := process.Output(locateTimeout, name, "-c", locateSource)
		if err == nil {
			err = json.Unmarshal(out, &found)
		}
		switch {
		case err != nil && (named != "" || isTransient(err)):
			return found, fmt.Errorf("%s could not be asked for math-verify: %w", name, err)
		case err != nil || found.TooOld:
		case found.Version != "":
			return found, nil
		default:
			lacking = cmp.Or(lacking, found.Python)
		}
	}
	advice := "is not installed: name a Python that has it with --python, or run"
	if lacking == "" {
		advice, lacking = "needs Python 3.10 or later: name one with --python, and run", "python3"
	}
	return installation{}, fmt.Errorf("math-verify %s: %s -m pip install math-verify==%s", advice, lacking, testedVersion)
}

func (found installation) start(config sandbox.Config) (*sandbox.Sandbox, error) {
	// The folders go after the standard library. One that is there already is repeated, which makes it readable.
	code := "import sys\nfirst = next((i for i, path in enumerate(sys.path) if path.endswith('-packages')), len(sys.path))\n"
	for _, folder := range found.Folders {
		code += fmt.Sprintf("sys.path.insert(first, %+q)\n", folder)
	}
	config.Python, *driver.Reveal(&config) = found.Python, code+graderSource
	box, err := sandbox.New(config)
	if err != nil {
		return nil, fmt.Errorf("math-verify %s did not start: %w", found.Version, err)
	}
	return box, nil
}
