package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/bench"
)

const startLimit = time.Minute

// A process is a contender that is running on loopback.
type process struct {
	contender
	url    string
	pid    int
	kill   context.CancelFunc
	exited chan struct{}
	log    bytes.Buffer // not to be read before it has exited
}

// start runs a contender on the server's core, and waits until it is healthy.
func (c *comparison) start(ctx context.Context, who contender) (*process, error) {
	port, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	p := &process{contender: who, url: "http://127.0.0.1:" + port, exited: make(chan struct{})}
	ctx, p.kill = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", c.serverCore}, who.command(port)...)...) //nolint:gosec // programs that the user chose
	cmd.Env = slices.DeleteFunc(cmd.Environ(), setsToken)                                                     // the load sends no token
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.log, &p.log, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(cmp.Or(who.stopSignal, os.Kill)) }
	if err := cmd.Start(); err != nil {
		p.kill()
		return nil, err
	}
	p.pid = cmd.Process.Pid // taskset becomes the server
	go func() {
		_ = cmd.Wait() // it ends by being killed; an earlier end shows in the log
		close(p.exited)
	}()

	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for !p.healthy(starting) {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
		case <-starting.Done():
		}
		return nil, fmt.Errorf("%s did not start:\n%s", who.name, p.stop())
	}
	return p, nil
}

func setsToken(variable string) bool {
	return strings.HasPrefix(variable, "GYMD_TOKEN=") || strings.HasPrefix(variable, "GYMD_AGENT_TOKEN=")
}

func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

func (p *process) healthy(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+"/health", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// stop ends the server and returns the last of what it printed. It may be called again.
func (p *process) stop() []byte {
	p.kill()
	<-p.exited
	return p.log.Bytes()[max(p.log.Len()-2000, 0):]
}

func (p *process) options(scenario string, duration time.Duration) bench.Options {
	opts := bench.Defaults()
	opts.URL, opts.Scenario, opts.Duration = p.url, cmp.Or(p.always, scenario), duration
	opts.Action = cmp.Or(p.action, opts.Action)
	if opts.Scenario == bench.Batch {
		opts.URL, opts.Action = p.url+"/catch", `{"action_id":1}`
		opts.Connections, opts.BatchSize = batchSockets, batchSize
	}
	return opts
}
