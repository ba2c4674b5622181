package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var servingLine = regexp.MustCompile(`^serving .*?at http(://[0-9.:]+)`)

// A server is gymd or OpenEnv's, with all the processes that it has started.
type server struct {
	url string // of its WebSockets
	cmd *exec.Cmd
}

// start runs a server in dir, and waits for the line that gives its address.
func start(ctx context.Context, dir, program string, args ...string) (*server, error) {
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // programs that the user chose
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Stderr = dir, cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var printed []string
	for lines := bufio.NewScanner(output); lines.Scan(); printed = append(printed, lines.Text()) {
		if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }() // until it exits
			return &server{"ws" + match[1], cmd}, nil
		}
	}
	return nil, fmt.Errorf("%s did not start: %w\n%s", program, cmd.Wait(), strings.Join(printed, "\n"))
}

func (s *server) stop() {
	_ = s.cmd.Process.Kill() // it may have ended
	_ = s.cmd.Wait()
}

// sum adds up the number that pattern finds in some files of /proc/PID, over the server and its descendants.
func (s *server) sum(files string, pattern *regexp.Regexp) (total float64) {
	children := map[string][]string{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range stats {
		stat := read(path)
		if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			children[fields[1]] = append(children[fields[1]], filepath.Base(filepath.Dir(path)))
		}
	}
	for pids := []string{strconv.Itoa(s.cmd.Process.Pid)}; len(pids) > 0; pids = append(pids[1:], children[pids[0]]...) {
		paths, _ := filepath.Glob(filepath.Join("/proc", pids[0], files)) // the pattern is valid
		for _, path := range paths {
			if match := pattern.FindStringSubmatch(read(path)); match != nil {
				n, _ := strconv.ParseFloat(match[1], 64) // it is all digits
				total += n
			}
		}
	}
	return total
}

// cpu returns the time that the server's living threads have run.
func (s *server) cpu() time.Duration {
	return time.Duration(s.sum("task/*/schedstat", regexp.MustCompile(`^(\d+)`)))
}

// megabytes returns the server's proportional set size.
func (s *server) megabytes() float64 {
	return s.sum("smaps_rollup", regexp.MustCompile(`(?m)^Pss: +(\d+)`)) * 1024 / 1e6
}

func read(path string) string {
	text, _ := os.ReadFile(path) //nolint:gosec // a path in /proc, whose process may have ended
	return string(text)
}
