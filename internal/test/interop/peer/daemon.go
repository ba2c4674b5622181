package peer

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// These match both formats of the log.
var (
	servingURL = regexp.MustCompile(`serving.*?(http://[0-9.:]+).*\n`)
	adminURL   = regexp.MustCompile(`metrics and profiles.*?(http://[0-9.:]+)`)
)

// A Daemon is a gymd server whose process a test signals and watches.
type Daemon struct {
	URL      string
	AdminURL string // empty without --admin-addr

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	output output
}

// output collects what a daemon prints, and closes ready at its start-up line.
type output struct {
	mu    sync.Mutex
	text  bytes.Buffer
	ready chan struct{}
	up    bool
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Write(data); !o.up && servingURL.Match(o.text.Bytes()) {
		o.up = true
		close(o.ready)
	}
	return len(data), nil
}

// StartDaemon runs a command line that ends up as gymd serve, and waits until it listens.
// The process is killed when the test ends.
func StartDaemon(t testing.TB, program string, args ...string) *Daemon {
	t.Helper()
	d := &Daemon{t: t, cmd: command(context.Background(), program, args), exited: make(chan struct{})}
	d.output.ready = make(chan struct{})
	d.cmd.Stdout, d.cmd.Stderr = &d.output, &d.output
	if err := d.cmd.Start(); err != nil {
		t.Fatalf("%s: %v", d.cmd, err)
	}
	go func() {
		_ = d.cmd.Wait() // ProcessState has the outcome
		close(d.exited)
	}()
	t.Cleanup(func() {
		if d.Kill(); t.Failed() {
			log := d.Output()
			t.Logf("last output of %s:\n%s", d.cmd, log[max(len(log)-4000, 0):])
		}
	})
	select {
	case <-d.output.ready:
	case <-d.exited:
		t.Fatalf("%s ended before it listened", d.cmd)
	case <-time.After(startTimeout):
		t.Fatalf("%s did not listen within %s", d.cmd, startTimeout)
	}
	d.URL = servingURL.FindStringSubmatch(d.Output())[1]
	if match := adminURL.FindStringSubmatch(d.Output()); match != nil {
		d.AdminURL = match[1]
	}
	return d
}

// PID returns the id of the process.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Output returns all that the process has printed.
func (d *Daemon) Output() string {
	d.output.mu.Lock()
	defer d.output.mu.Unlock()
	return d.output.text.String()
}

// Signal sends a signal. It fails the test if the process has ended.
func (d *Daemon) Signal(signal os.Signal) {
	d.t.Helper()
	if err := d.cmd.Process.Signal(signal); err != nil {
		d.t.Fatalf("%s: %v", d.cmd, err)
	}
}

// Kill ends the process as kill -9 does, and waits for that.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill() // it may have ended
	<-d.exited
}

// Wait waits for the process to end.
func (d *Daemon) Wait() *os.ProcessState {
	d.t.Helper()
	select {
	case <-d.exited:
	case <-time.After(startTimeout):
		d.t.Fatalf("%s did not end within %s", d.cmd, startTimeout)
	}
	return d.cmd.ProcessState
}

// Admin returns the body at a path of --admin-addr, over a connection that it then closes.
func (d *Daemon) Admin(path string) string {
	d.t.Helper()
	once := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: startTimeout}
	res, err := once.Get(d.AdminURL + path)
	if err != nil {
		d.t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != http.StatusOK {
		d.t.Fatalf("GET %s: %s, %v", path, res.Status, err)
	}
	return string(body)
}

// Metrics returns the value of each series, by its name with its labels.
func (d *Daemon) Metrics() map[string]float64 {
	d.t.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(d.Admin("/metrics")) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' && i > 0 {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			if err != nil {
				d.t.Fatalf("metric %q: %v", line, err)
			}
			values[line[:i]] = value
		}
	}
	return values
}

// Await polls on the caller's goroutine until unmet returns nil. After a minute it fails the test with the last error.
func Await(t testing.TB, unmet func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := unmet()
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("waited in vain: %v", err)
		}
		time.Sleep(pause)
	}
}
