// Package judge has a language model score episodes, on any OpenAI-compatible endpoint.
package judge

import (
	"context"
	"errors"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/modelapi"
	"github.com/gymd-dev/gymd/internal/process"
)

type judge struct {
	config   Config
	endpoint *modelapi.Endpoint
	slots    *process.Queue
}

// New returns a final rubric that gives from 0 to 1. All sessions that use it share its limits.
//
// A judge that is down, slow, cut off, out of range or unreadable is a fault with
// [envcore.ReasonUpstream]. Steps too long to judge are the policy's doing: they score 0
// and set metadata.judge_skipped. So never give a judge a negative weight.
// Errors omit the response's text, which could echo the key.
func New(config Config) (envcore.Rubric, error) {
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("judge: %w", err)
	}
	config = config.withDefaults()
	j := &judge{config: config, endpoint: newEndpoint(config), slots: process.NewQueue("judges", config.Concurrency)}
	return rubric.Final(j.score), nil
}

func (j *judge) score(ctx context.Context, t *envcore.Transcript) (float64, error) {
	value, err := j.grade(ctx, t)
	switch {
	case errors.Is(err, errStepsTooLong):
		// A fault would let the policy void a bad episode by padding it, and an excerpt would let it hide a step.
		envcore.SetMetadata(ctx, "judge_skipped", "too_long")
		return 0, nil
	case err != nil:
		return 0, &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonUpstream, Fault: true, Message: "judge: " + err.Error()}
	}
	return value, nil
}

var errStepsTooLong = errors.New("the steps are too long to judge")

func (j *judge) grade(ctx context.Context, t *envcore.Transcript) (float64, error) {
	steps := quoteSteps(t.Steps)
	if len(steps) > j.config.MaxStepsBytes {
		return 0, errStepsTooLong
	}
	if err := j.slots.Acquire(ctx); err != nil {
		return 0, err
	}
	defer j.slots.Release()
	ctx, cancel := context.WithTimeout(ctx, j.config.Timeout)
	defer cancel()
	p := newPrompt(j.config.Criteria, t, steps)
	reply, err := j.complete(ctx, p)
	if errors.Is(err, errContextFull) {
		// The steps are to blame only if the rest fits without them.
		if _, err = j.complete(ctx, newPrompt(j.config.Criteria, t, "")); err == nil || errors.Is(err, errCutOff) {
			err = errStepsTooLong
		}
	}
	if err != nil {
		return 0, err
	}
	return p.readVerdict(reply)
}
