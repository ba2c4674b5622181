package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// ticksPerSecond is USER_HZ, the unit of times in /proc.
const ticksPerSecond = 100

// cpuSeconds returns the user and system time of all the server's threads.
func (p *process) cpuSeconds() (float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.pid))
	if err != nil {
		return 0, err
	}
	const utime, stime = 11, 12 // counted from after the name, which may hold spaces
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, userErr := strconv.ParseFloat(fields[utime], 64)
	system, systemErr := strconv.ParseFloat(fields[stime], 64)
	return (user + system) / ticksPerSecond, errors.Join(userErr, systemErr)
}

func (p *process) residentBytes() (float64, error) {
	resident := procField(fmt.Sprintf("/proc/%d/status", p.pid), "VmRSS")
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(resident, " kB"), 64)
	return kibibytes * 1024, err
}

// procField returns the first value of a name in a file of "name: value" lines, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path) //nolint:gosec // a path in /proc; a missing file has no fields
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// pinLoad confines this process, which makes the load, to its last core, and returns
// its first for the servers.
func pinLoad(ctx context.Context) (serverCore string, err error) {
	cores := strings.FieldsFunc(procField("/proc/self/status", "Cpus_allowed_list"), func(r rune) bool { return r == ',' || r == '-' })
	if len(cores) < 2 {
		return "", errors.New("the comparison needs Linux and two cores")
	}
	runtime.GOMAXPROCS(1)
	_, err = output(ctx, "taskset", "-a", "-c", "-p", cores[len(cores)-1], strconv.Itoa(os.Getpid()))
	return cores[0], err
}

const pythonVersions = `
import platform
from importlib.metadata import version
packages = [f"{name} {version(name)}" for name in ("openenv", "fastmcp", "mcp", "uvicorn")]
print(f", Python {platform.python_version()}", *packages, sep=", ", end="")`

// describeSetting returns the hardware, the versions and the load on the machine.
func (c *comparison) describeSetting(ctx context.Context) (string, error) {
	versions := runtime.Version()
	if c.python != "" {
		python, err := output(ctx, c.python, "-c", pythonVersions)
		if err != nil {
			return "", fmt.Errorf("GYMD_PYTHON must have the openenv package: %w", err)
		}
		versions += python
	}
	loadavg, _ := os.ReadFile("/proc/loadavg") // pinLoad reports a system without /proc
	load, _, _ := strings.Cut(string(loadavg), " ")
	return fmt.Sprintf("%s, %d cores, load average %s at the start. %s.",
		procField("/proc/cpuinfo", "model name"), runtime.NumCPU(), load, versions), nil
}
