package peer

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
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

// Run runs a program to its end and returns its standard output. A non-zero exit fails the test.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), runTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := command(ctx, program, args)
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
	// Not t.Context: that ends before the cleanups of the program's clients have run.
	ctx, stop := context.WithCancel(context.Background())
	cmd := command(ctx, program, args)
	output, err := startPiped(cmd)
	if err != nil {
		stop()
		t.Fatalf("%s: %v", cmd, err)
	}

	var log strings.Builder
	matched, ended := make(chan []string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		defer close(matched)
		found := false
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			log.WriteString(line)
			if err != nil {
				return
			}
			if match := ready.FindStringSubmatch(strings.TrimSuffix(line, "\n")); match != nil && !found {
				found = true
				matched <- match
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait()                                          // it reports the signal that stop sent
		_ = output.SetReadDeadline(time.Now().Add(stopTimeout)) // a child of the program may hold the pipe
		<-ended
		_ = output.Close()
		if t.Failed() {
			t.Logf("output of %s:\n%s", cmd, &log)
		}
	})

	select {
	case match := <-matched:
		if match == nil {
			t.Fatalf("%s ended with no line that matches %s", cmd, ready)
		}
		return match
	case <-time.After(startTimeout):
		t.Fatalf("%s printed no line that matches %s within %s", cmd, ready, startTimeout)
		return nil
	}
}

// startPiped starts cmd and returns both its outputs as one stream.
func startPiped(cmd *exec.Cmd) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }()
	cmd.Stdout, cmd.Stderr = w, w
	if err := cmd.Start(); err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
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
