// Command hosted measures the same Python classes on gymd and on OpenEnv's server, and prints a
// Markdown table that says which targets are met. It needs Linux, and runs from the repository's root:
//
//	GYMD_PYTHON=.venv/bin/python go run ./internal/test/bench/hosted
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

const classesDir = "internal/test/bench/hosted"

// A row's target is a ratio to OpenEnv's figure, or else a limit.
type row struct {
	title, unit  string
	measure      func(*rig.Server, class) (float64, error)
	class        class
	ratio, limit float64
	onlyGymd     bool
}

var rows = []row{
	{title: "CPU for a light step", unit: "ms", measure: stepCPU, class: light, ratio: 0.5},
	{title: "CPU for an MCP tool", unit: "ms", measure: stepCPU, class: tools, ratio: 0.2},
	{title: "A new session and its reset", unit: "ms", measure: newSession, class: light, limit: 15},
	{title: "The same, of an MCPEnvironment", unit: "ms", measure: newSession, class: tools, limit: 15},
	{title: "PSS of an idle session, with 1,000 open", unit: "MB", measure: idleMemory, class: light, limit: 5},
	{title: "A live fork", unit: "ms", measure: fork, class: light, limit: 10, onlyGymd: true},
	{title: "The same, of an MCPEnvironment", unit: "ms", measure: fork, class: tools, limit: 10, onlyGymd: true},
}

func main() {
	program := flag.String("gymd", "bin/gymd", "the program to measure")
	rig.Main(func(ctx context.Context) error { return run(ctx, *program, os.Getenv("GYMD_PYTHON")) })
}

func run(ctx context.Context, program, python string) error {
	if python == "" {
		return errors.New("set GYMD_PYTHON to a Python that has the openenv package")
	}
	program, errProgram := filepath.Abs(program)
	python, errPython := filepath.Abs(python)
	if err := errors.Join(errProgram, errPython); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	gymd, err := rig.Start(ctx, classesDir, func(port string) []string {
		return []string{program, "serve", "--addr", "127.0.0.1:" + port, "--python", python, "openenv:classes:Light", "openenv:classes:Tools"}
	})
	if err != nil {
		return err
	}
	defer gymd.Stop()
	openEnv, err := rig.Start(ctx, classesDir, func(port string) []string { return []string{python, "classes.py", port} })
	if err != nil {
		return err
	}
	defer openEnv.Stop()

	fmt.Println("| | gymd | OpenEnv | Target |\n| --- | --- | --- | --- |")
	for _, r := range rows {
		if err := r.print(gymd, openEnv); err != nil {
			return fmt.Errorf("%s: %w", r.title, err)
		}
	}
	return nil
}

func (r row) print(gymd, openEnv *rig.Server) error {
	ours, err := r.measure(gymd, r.class)
	if err != nil {
		return err
	}
	theirs, beside := 0.0, ""
	if !r.onlyGymd {
		if theirs, err = r.measure(openEnv, r.class); err != nil {
			return fmt.Errorf("on OpenEnv: %w", err)
		}
		beside = fmt.Sprintf("%.3g %s", theirs, r.unit)
	}
	figure, target, met := fmt.Sprintf("%.3g %s", ours, r.unit), fmt.Sprintf("%g %s", r.limit, r.unit), ours <= r.limit
	if r.ratio > 0 {
		figure += fmt.Sprintf(", **%.2f×**", ours/theirs)
		target, met = fmt.Sprintf("%g×", r.ratio), ours <= r.ratio*theirs
	}
	if !met {
		target += ", missed"
	}
	fmt.Printf("| %s | %s | %s | %s |\n", r.title, figure, beside, target)
	return nil
}
