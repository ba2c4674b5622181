package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/server/cli"
)

// serveArgument makes this program the server, with the flags of gymd serve.
const serveArgument = "serve"

// A tally does next to nothing, so that all growth is gymd's own. It has no Clone, so gymd keeps its actions for forks.
type tally struct {
	envcore.MCPEnvironment
	total int
}

func (t *tally) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	t.total = 0
	return envcore.Result[envcore.Empty]{}, nil
}

func (t *tally) count(context.Context, envcore.Empty) (int, error) {
	t.total++
	return t.total, nil
}

func tallyKind(name string, r envcore.Rubric) *envcore.Kind {
	return envcore.MustDefine(envcore.Zero[tally], envcore.Spec{
		Name: name, Replayable: true, Rubric: r, Tools: envcore.Tools(envcore.Tool("count", "Add one.", (*tally).count)),
	})
}

// serve prints its CPU time in nanoseconds for each line on stdin, and ends with stdin.
func serve(args []string) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
			var usage syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // its arguments are valid
			fmt.Println(usage.Utime.Nano() + usage.Stime.Nano())
		}
	}()
	cmd := cli.Command(tallyKind("plain", nil), tallyKind("scored", rubric.Sum(
		rubric.Weight(-0.1, rubric.Named("failed_calls", rubric.FailedCall())),
		rubric.Discounted(0.99, rubric.Named("counted", rubric.Called("count"))),
	)))
	cmd.SetArgs(args)
	if cmd.ExecuteContext(ctx) != nil {
		os.Exit(1)
	}
}

// A process is a server on loopback.
type process struct {
	url    string
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.Reader
}

var socketURL = regexp.MustCompile(`ws://\S+`)

func startServer(ctx context.Context, args ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.CommandContext(ctx, self, append([]string{serveArgument, "--addr", "127.0.0.1:0"}, args...)...)}
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GYMD_") || strings.HasPrefix(variable, "OPENENV_")
	})
	var errs [3]error
	var stderr io.Reader
	p.stdin, errs[0] = p.cmd.StdinPipe()
	p.stdout, errs[1] = p.cmd.StdoutPipe()
	stderr, errs[2] = p.cmd.StderrPipe()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	log := bufio.NewReader(stderr)
	line, _ := log.ReadString('\n') // an early end leaves no URL
	if p.url = socketURL.FindString(line); p.url == "" {
		p.stop()
		return nil, fmt.Errorf("the server did not start: %s", line)
	}
	go func() { _, _ = io.Copy(os.Stderr, log) }()
	return p, nil
}

func (p *process) cpuTime() (used time.Duration, err error) {
	if _, err = fmt.Fprintln(p.stdin); err == nil {
		_, err = fmt.Fscanln(p.stdout, &used)
	}
	return used, err
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have ended
	_ = p.cmd.Wait()         // it reports the signal
}
