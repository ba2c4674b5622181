package audit

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// An Attempt is one episode, in which a reference or an empty answer was handed in.
type Attempt struct {
	Place
	Prompt string `json:"prompt"`
	Answer string `json:"answer,omitempty"` // the task's

	Reward   *float64       `json:"reward"` // nil after a fault
	Fault    string         `json:"fault,omitempty"`
	Error    string         `json:"error,omitempty"`    // of a call that failed
	Metadata map[string]any `json:"metadata,omitempty"` // what the steps told the trainer

	n        int    // the task's number over all splits
	question string // see questionOf
	requests []check.Request
}

// grade hands in the nth task's reference, if it has one, and an empty answer.
func (a *Auditor) grade(ctx context.Context, s *engine.Session, n int) (reference *Attempt, empty Attempt) {
	place, task := a.task(n)
	try := func(calls []envcore.CallToolAction) Attempt {
		at := Attempt{Place: place, Prompt: task.Prompt, Answer: task.Answer, n: n, question: questionOf(task)}
		if total, err := at.play(ctx, s, a.resetOptions(place), calls); err != nil {
			at.Fault = err.Error()
		} else {
			at.Reward = &total
		}
		return at
	}
	referenceCalls, emptyCalls := a.tasks.Audit(task)
	if referenceCalls != nil {
		reference = new(try(referenceCalls))
	}
	return reference, try(emptyCalls)
}

func (a *Auditor) resetOptions(place Place) map[string]any {
	options := map[string]any{}
	maps.Copy(options, a.Reset)
	delete(options, "task")
	options["seed"], options["split"], options["task_index"] = a.Seed, place.Split, place.Index
	return options
}

// play returns the episode's reward. It truncates one that the calls leave open, so that final rewards are paid.
func (at *Attempt) play(ctx context.Context, s *engine.Session, options map[string]any, calls []envcore.CallToolAction) (total float64, _ error) {
	res, err := at.send(ctx, s, engine.OpReset, "reset", options)
	at.Metadata = map[string]any{}
	for i := 0; i <= len(calls) && err == nil && !res.Done; i++ {
		if i < len(calls) {
			res, err = at.send(ctx, s, engine.OpStep, "step", calls[i])
		} else {
			res, err = at.send(ctx, s, engine.OpTruncate, "truncate", wire.TruncateRequest{Reason: "stopped"})
		}
		if res.Reward != nil {
			total += *res.Reward
		}
		if failure := jsonx.Member(res.Observation, "error"); !jsonx.Absent(failure) {
			at.Error = jsonx.Text(jsonx.Member(failure, "message"))
		}
		maps.Copy(at.Metadata, res.Metadata)
	}
	return total, err
}

// send makes a request, and keeps it so that a finding can be shown again.
func (at *Attempt) send(ctx context.Context, s *engine.Session, op engine.Op, name string, value any) (envcore.Result[json.RawMessage], error) {
	data, err := jsonx.Marshal(value)
	if err != nil {
		return envcore.Result[json.RawMessage]{}, err
	}
	at.requests = append(at.requests, check.Request{Session: 1, Type: name, Data: data})
	return inproc.Observe[json.RawMessage](driver.ForAudit(ctx), s, op, json.RawMessage(data))
}
