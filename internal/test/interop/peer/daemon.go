package peer

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These match both formats of the log.
var (
	servingURL = regexp.MustCompile(`serving.*?(http://[0-9.:]+)`)
	adminURL   = regexp.MustCompile(`metrics and profiles.*?(http://[0-9.:]+)`)
)

// A Daemon is a gymd server whose process a test signals and watches.
type Daemon struct {
	URL      string
	AdminURL string // empty without --admin-addr

	*process
	t testing.TB
}

// StartDaemon runs a command line that ends up as gymd serve, and waits until it listens.
// The process is killed when the test ends.
func StartDaemon(t testing.TB, program string, args ...string) *Daemon {
	t.Helper()
	p := start(t, servingURL, program, args)
	d := &Daemon{URL: p.readyLine[1], process: p, t: t}
	t.Cleanup(d.Kill)
	if match := adminURL.FindStringSubmatch(d.Output()); match != nil {
		d.AdminURL = match[1]
	}
	return d
}

// PID returns the id of the process.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Signal sends a signal. It fails the test if the process has ended.
func (d *Daemon) Signal(signal os.Signal) {
	d.t.Helper()
	require.NoError(d.t, d.cmd.Process.Signal(signal), "%s", d.cmd)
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
	require.NoError(d.t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(d.t, err, path)
	require.Equal(d.t, http.StatusOK, res.StatusCode, path)
	return string(body)
}

// Metrics returns the value of each series, by its name with its labels.
func (d *Daemon) Metrics() map[string]float64 {
	d.t.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(d.Admin("/metrics")) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' && i > 0 {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			require.NoError(d.t, err, line)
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
			t.Fatalf("still unmet after a minute: %v", err)
		}
		time.Sleep(pause)
	}
}
