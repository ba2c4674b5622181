package doctest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These bound a command that hangs. Nothing waits for them otherwise.
const (
	commandTimeout = 5 * time.Minute
	stopTimeout    = 20 * time.Second
)

// A terminal runs each command in a Bash of its own, which takes over the
// variables and the folder of the one before.
type terminal struct {
	t     *testing.T
	env   []string
	state string // a folder with the files env and dir
}

type server struct {
	addr string
	stop func()
}

func newTerminal(t *testing.T, dir string, env []string) *terminal {
	t.Helper()
	term := &terminal{t: t, env: env, state: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(term.state, "env"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(term.state, "dir"), []byte(dir), 0o600))
	return term
}

func (term *terminal) dir() string {
	dir, err := os.ReadFile(filepath.Join(term.state, "dir"))
	require.NoError(term.t, err)
	return string(dir)
}

const script = `set -aeuo pipefail
source "$1/env"
eval "$2"
export -p >"$1/env"
printf %s "$PWD" >"$1/dir"`

// startUpLine matches in either format of the log.
var startUpLine = regexp.MustCompile(`(?:^serving .* at |"msg":"serving",.*"url":")https?://([^\s/"]+)`)

// run waits until command ends, or says that it serves. A server then runs until the test ends.
func (term *terminal) run(command string) (*server, error) {
	output, pipe := io.Pipe()
	cmd := exec.Command("bash", "-c", script, "bash", term.state, command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = term.dir(), term.env, pipe, pipe, stopTimeout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that stop reaches the child of go run
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { pipe.CloseWithError(cmd.Wait()) }()

	var log strings.Builder
	var end error
	serving, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewReader(output); end == nil; {
			var line string
			line, end = lines.ReadString('\n')
			log.WriteString(line)
			if match := startUpLine.FindStringSubmatch(line); match != nil && len(serving) == 0 {
				serving <- match[1]
			}
		}
	}()
	stop := sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		defer time.AfterFunc(stopTimeout/2, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		<-ended
	})

	select {
	case addr := <-serving:
		term.t.Cleanup(stop)
		return &server{addr, stop}, nil
	case <-time.After(commandTimeout):
		stop()
	case <-ended:
	}
	if end != io.EOF {
		return nil, fmt.Errorf("%w\n$ %s%s", end, command, &log)
	}
	term.t.Logf("$ %s%.2000s", command, &log)
	return nil, nil
}
