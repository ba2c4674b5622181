// Package judge has a language model score episodes, on any OpenAI-compatible endpoint.
package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/internal/modelapi"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/wire"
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
func New(c Config) (envcore.Rubric, error) {
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("judge: %w", err)
	}
	c.Concurrency = cmp.Or(c.Concurrency, 8)
	c.Attempts = cmp.Or(c.Attempts, 3)
	c.Timeout = cmp.Or(c.Timeout, 40*time.Second)
	c.MaxStepsBytes = cmp.Or(c.MaxStepsBytes, 64<<10)
	c.MaxReplyTokens = cmp.Or(c.MaxReplyTokens, 4096)
	client := modelapi.NewClient(c.BaseURL, &http.Transport{MaxIdleConnsPerHost: c.Concurrency, IdleConnTimeout: 90 * time.Second})
	endpoint := &modelapi.Endpoint{BaseURL: c.BaseURL, Key: c.APIKey, Client: client, Retries: c.Attempts - 1, MaxBytes: 4 << 20}
	j := &judge{config: c, endpoint: endpoint, slots: process.NewQueue("judges", c.Concurrency)}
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
		return 0, wire.Fault(envcore.ReasonUpstream, "judge: %v", err)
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
