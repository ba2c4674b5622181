package peer

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// These bound a process that hangs. Nothing waits for them otherwise.
const (
	startTimeout = time.Minute
	runTimeout   = 5 * time.Minute
	stopTimeout  = 10 * time.Second
)

// maxLoggedBytes is how much of a program's output a failed test shows.
const maxLoggedBytes = 16 << 10

// Run runs a program to its end and returns its standard output. A non-zero exit fails the test.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), runTimeout)
	defer cancel()
	return outputOf(t, command(ctx, program, args))
}

func outputOf(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Start starts a program and waits for a line, on either output, that matches ready.
// It returns that line's submatches. The program gets SIGTERM when the test ends.
func Start(t testing.TB, ready *regexp.Regexp, program string, args ...string) []string {
	t.Helper()
	return start(t, ready, program, args).readyLine
}

// A process is a running program, and what it has printed on both outputs.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	ready     *regexp.Regexp
	readyLine []string      // the submatches of the first line that ready matched
	isReady   chan struct{} // closed once readyLine is set

	mu       sync.Mutex
	output   bytes.Buffer
	searched int // how much of output has been matched against ready
}

func start(t testing.TB, ready *regexp.Regexp, program string, args []string) *process {
	t.Helper()
	// Not t.Context: that ends before the cleanups of the program's clients have run.
	ctx, stop := context.WithCancel(context.Background())
	p := &process{cmd: command(ctx, program, args), exited: make(chan struct{}), ready: ready, isReady: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	if err := p.cmd.Start(); err != nil {
		stop()
		t.Fatalf("%s: %v", p.cmd, err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	t.Cleanup(func() {
		stop()
		<-p.exited
		if log := p.Output(); t.Failed() {
			t.Logf("last output of %s:\n%s", p.cmd, log[max(len(log)-maxLoggedBytes, 0):])
		}
	})
	select {
	case <-p.isReady:
	case <-p.exited:
		if p.readyLine == nil {
			t.Fatalf("%s ended with no line that matches %s", p.cmd, ready)
		}
	case <-time.After(startTimeout):
		t.Fatalf("%s printed no line that matches %s within %s", p.cmd, ready, startTimeout)
	}
	return p
}

// Write collects output, and looks for the ready line among the lines that are complete.
func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output.Write(data)
	for p.readyLine == nil {
		line, _, complete := bytes.Cut(p.output.Bytes()[p.searched:], []byte("\n"))
		if !complete {
			break
		}
		p.searched += len(line) + 1
		if p.readyLine = p.ready.FindStringSubmatch(string(line)); p.readyLine != nil {
			close(p.isReady)
		}
	}
	return len(data), nil
}

// Output returns all that the process has printed.
func (p *process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// serverSetting matches the variables by which a developer's shell would reconfigure a peer.
var serverSetting = regexp.MustCompile(`^(GYMD_\w+|OPENENV_\w+|MAX_CONCURRENT_ENVS|ENABLE_WEB_INTERFACE)=`)

func command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), serverSetting.MatchString), "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1", "GYMD_DRAIN_TIMEOUT=0")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	return cmd
}
