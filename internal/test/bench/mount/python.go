package main

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/engine"
)

const minPythonResets = 20 // a second

// comparePython prints the sustained rate of resets of one FastMCP server, as a command and forked.
func comparePython(python string) error {
	file, err := filepath.Abs("internal/test/bench/mount/testdata/server.py")
	if err != nil {
		return err
	}
	started, err := resetRate(mount.Server{Command: []string{python, file}})
	if err != nil {
		return err
	}
	forked, err := resetRate(mount.Server{Python: file + ":mcp", Interpreter: python})
	if err != nil {
		return err
	}
	fmt.Printf("\n| a FastMCP server | `command` | `python` |\n| --- | --- | --- |\n| resets a second | %.2f | %.1f, **%.0f×** |\n", started, forked, forked/started)
	if forked < minPythonResets {
		return fmt.Errorf("a forked FastMCP server must give %d resets a second", minPythonResets)
	}
	return nil
}

// resetRate runs episodes of one call for ten seconds, after enough of them to have emptied the pool.
func resetRate(server mount.Server) (float64, error) {
	const pool = 4
	ctx := context.Background()
	server.Label, server.PoolSize = "up", pool
	m, err := mount.Open(ctx, mount.Options{Logger: slog.New(slog.DiscardHandler)}, server)
	if err != nil {
		return 0, err
	}
	defer m.Close()
	session := engine.NewSession(hostOf(m), engine.Options{})
	defer session.Close()
	var start time.Time
	for n := -pool; ; n++ {
		if n == 0 {
			start = time.Now()
		} else if took := time.Since(start); n > 0 && took > 10*time.Second {
			return float64(n) / took.Seconds(), nil
		}
		if _, err := session.Do(ctx, engine.Request{Op: engine.OpReset}); err != nil {
			return 0, err
		}
		if err := echo(ctx, session, server.Label); err != nil {
			return 0, err
		}
	}
}

func hostOf(m *mount.Mount) *envcore.Kind {
	return envcore.MustDefine(func(context.Context) (*host, error) { return new(host), nil }, envcore.Spec{Name: "host", Tools: m.Tools()})
}
