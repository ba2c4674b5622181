package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

const calls, resets = 5000, 50

var arguments = []byte(`{"message":"hello"}`)

type figures struct{ direct, mounted, cold, reset time.Duration }

type host struct{ envcore.MCPEnvironment }

func (*host) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func measure(server mount.Server) (f figures, err error) {
	ctx := context.Background()
	m, err := mount.Open(ctx, mount.Options{Logger: slog.New(slog.DiscardHandler)}, server)
	if err != nil {
		return f, err
	}
	defer m.Close()
	session := engine.NewSession(hostOf(m), engine.Options{})
	defer session.Close()
	config := mcpconn.Config{Command: server.Command, URL: server.URL, PreferSession: true}
	conn, err := mcpconn.Dial(ctx, config)
	if err != nil {
		return f, err
	}
	defer conn.Close()

	f.direct, f.mounted, err = inTurns(calls, 0, func() error {
		res, err := conn.Call(ctx, "echo", arguments)
		if err == nil && res.IsError {
			err = errors.New("the direct call failed")
		}
		return err
	}, func() error { return echo(ctx, session, server.Label) })
	if err != nil {
		return f, err
	}

	const refill = 50 * time.Millisecond // as an episode would, this gives the pool time to replace an upstream
	var opened []*mcpconn.Conn
	f.cold, f.reset, err = inTurns(resets, refill, func() error {
		conn, err := mcpconn.Dial(ctx, config)
		if err == nil {
			opened = append(opened, conn)
		}
		return err
	}, func() error {
		_, err := session.Do(ctx, engine.Request{Op: engine.OpReset})
		return err
	})
	for _, conn := range opened {
		err = errors.Join(err, conn.Close())
	}
	return f, err
}

func echo(ctx context.Context, session *engine.Session, label string) error {
	out, err := session.Do(ctx, engine.Request{Op: engine.OpCallTool, Tool: label + "__echo", Data: arguments})
	if err == nil && !bytes.Contains(out.Observation(), arguments) {
		err = fmt.Errorf("the mounted call gave %s", out.Observation())
	}
	return err
}

// inTurns returns the median times of a and b, which share whatever load the machine has.
func inTurns(rounds int, rest time.Duration, a, b func() error) (time.Duration, time.Duration, error) {
	var times [2][]time.Duration
	for range rounds {
		for i, f := range []func() error{a, b} {
			start := time.Now()
			if err := f(); err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], time.Since(start))
		}
		time.Sleep(rest)
	}
	return rig.Median(times[0]), rig.Median(times[1]), nil
}
