package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

// procField returns the first value of a name in a file of "name: value" lines, or "".
func procField(path, name string) string {
	for line := range strings.Lines(rig.ReadProc(path)) {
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
	_, err = rig.Output(ctx, nil, "taskset", "-a", "-c", "-p", cores[len(cores)-1], strconv.Itoa(os.Getpid()))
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
		python, err := rig.Output(ctx, nil, c.python, "-c", pythonVersions)
		if err != nil {
			return "", fmt.Errorf("GYMD_PYTHON must have the openenv package: %w", err)
		}
		versions += string(python)
	}
	load, _, _ := strings.Cut(rig.ReadProc("/proc/loadavg"), " ")
	return fmt.Sprintf("%s, %d cores, load average %s at the start. %s.",
		procField("/proc/cpuinfo", "model name"), runtime.NumCPU(), load, versions), nil
}
