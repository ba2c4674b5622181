package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/shop"
	"github.com/gymd-dev/gymd/envs/wordle"
	"github.com/gymd-dev/gymd/internal/engine"
)

const forksPerRound = 200

// An episode is played in this process, and forked before its last action.
type episode struct {
	kind    *envcore.Kind
	actions []string
}

func forkContenders(*comparison) []contender {
	call := func(tool, arguments string) string {
		return `{"type":"call_tool","tool_name":"` + tool + `","arguments":` + arguments + `}`
	}
	return []contender{
		{name: "`shop`", episode: episode{shop.Kind, []string{
			call("get_task", `{}`),
			call("get_customer", `{"customer_id":"C1"}`),
			call("get_order", `{"order_id":"O101"}`),
			call("finish", `{"message":"Goodbye."}`),
		}}},
		{name: "`wordle`", episode: episode{wordle.Kind, []string{
			`{"message":"[crane]"}`, `{"message":"[moist]"}`, `{"message":"[bulky]"}`, `{"message":"[fudge]"}`,
		}}},
	}
}

// measureForks returns a measure whose cost is the time for each of a fork's copies.
func measureForks(copies int) measure {
	return func(c *comparison, ctx context.Context, _ string, all []contender) (samples, error) {
		return inRounds(c.rounds, all, func(who contender) (sample, error) {
			took, err := who.episode.timeForks(ctx, forksPerRound, copies)
			return sample{cost: took.Seconds() / float64(forksPerRound*copies)}, err
		})
	}
}

// timeForks returns the time that all the forks took. Each copy must then answer the
// last action as the parent does, which is not timed.
func (e episode) timeForks(ctx context.Context, forks, copies int) (time.Duration, error) {
	parent := engine.NewSession(e.kind, engine.Options{})
	sessions := []*engine.Session{parent}
	defer func() {
		for _, s := range sessions {
			_ = s.Close() // these environments hold nothing
		}
	}()
	if _, err := parent.Do(ctx, engine.Request{Op: engine.OpReset, Data: []byte(`{"seed":1}`)}); err != nil {
		return 0, err
	}
	last := len(e.actions) - 1
	for _, action := range e.actions[:last] {
		if _, err := step(ctx, parent, action); err != nil {
			return 0, err
		}
	}

	sessions = slices.Grow(sessions, forks*copies)
	start := time.Now()
	for range forks {
		for range copies {
			sessions = append(sessions, engine.NewSession(e.kind, engine.Options{}))
		}
		if err := parent.Fork(ctx, sessions[len(sessions)-copies:], nil); err != nil {
			return 0, err
		}
	}
	took := time.Since(start)
	return took, checkSameReply(ctx, sessions, e.actions[last])
}

func checkSameReply(ctx context.Context, sessions []*engine.Session, action string) error {
	var want []byte
	for _, s := range sessions {
		got, err := step(ctx, s, action)
		switch {
		case err != nil:
			return err
		case want == nil:
			want = got
		case !bytes.Equal(got, want):
			return fmt.Errorf("a copy answered %.300s, and its parent %.300s", got, want)
		}
	}
	return nil
}

func step(ctx context.Context, s *engine.Session, action string) (reply []byte, err error) {
	out, err := s.Do(ctx, engine.Request{Op: engine.OpStep, Data: []byte(action)})
	if err != nil {
		return nil, err
	}
	if reply = out.AppendJSON(nil); out.ToolCall != nil && out.ToolCall.Error != nil {
		return nil, errors.New("a tool failed: " + string(reply))
	}
	return reply, nil
}
