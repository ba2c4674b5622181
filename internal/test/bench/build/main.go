// Command build measures a cold build of gymd: its CPU time, where that goes, and the size of the binary.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

const standardLibrary = "standard library"

func main() { rig.Main(run) }

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "gymd-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, graph := filepath.Join(dir, "gymd"), filepath.Join(dir, "actions.json")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "-debug-actiongraph", graph, "./cmd/gymd")
	build.Env, build.Stderr = append(os.Environ(), "GOCACHE="+filepath.Join(dir, "cache")), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	shares, err := readShares(graph)
	if err != nil {
		return err
	}
	info, err := os.Stat(binary)
	if err != nil {
		return err
	}
	total := (build.ProcessState.UserTime() + build.ProcessState.SystemTime()).Seconds()
	fmt.Printf("%.0f CPU-seconds, %.2f times the standard library's share; %.1f MB\n", total, total/shares[standardLibrary], float64(info.Size())/1e6)
	for _, name := range slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Compare(shares[b], shares[a]) }) {
		if shares[name] >= 1 {
			fmt.Printf("%6.1f  %s\n", shares[name], name)
		}
	}
	return nil
}

// readShares adds up the CPU-seconds in the go command's action graph, by the first three parts of each import path.
func readShares(path string) (map[string]float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var actions []struct {
		Mode, Package   string
		CmdUser, CmdSys time.Duration
	}
	if err := json.Unmarshal(data, &actions); err != nil {
		return nil, err
	}
	shares := map[string]float64{}
	for _, action := range actions {
		parts := strings.Split(action.Package, "/")
		name := strings.Join(parts[:min(len(parts), 3)], "/")
		if action.Mode == "link" {
			name = "linking"
		} else if !strings.Contains(parts[0], ".") {
			name = standardLibrary
		}
		shares[name] += (action.CmdUser + action.CmdSys).Seconds()
	}
	return shares, nil
}
