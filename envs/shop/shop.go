// Package shop is customer service under a written policy: a task of several tool calls, where
// declining is sometimes right.
package shop

import (
	"context"
	_ "embed"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the shop environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "shop",
	Description: "Handle a customer's request under a shop's policy. Read both with get_task, and end with finish.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
	Tools:       tools,
	Rubric:      reward,
	MaxSteps:    20, // the longest task takes 11, with get_task
})

// An env is plain data, with no pointers or maps, so that it is cheap to copy.
type env struct {
	envcore.MCPEnvironment
	records  records
	customer string // who is asking
	requests []request
	prompt   string

	// These are for the reward. No tool's result may depend on them.
	expected records
	due      []change // what the policy calls for, and has not been done yet
	breaches int
}

type state struct {
	Records  records   `json:"records"`
	Customer string    `json:"customer_id"`
	Requests []request `json:"requests"`
}

func (e *env) Reset(ctx context.Context, _ envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	*e = env{}
	e.records, e.customer, e.requests = drawTask(envcore.Rand(ctx))
	e.prompt = writePrompt(&e.records, e.customer, e.requests)
	for _, req := range e.requests {
		e.due = append(e.due, changesFor(&e.records, req)...)
	}
	e.expected = e.records.clone()
	for _, c := range e.due {
		if err := e.expected.apply(c); err != nil {
			return envcore.Result[envcore.Empty]{}, err
		}
	}
	return envcore.Result[envcore.Empty]{Metadata: map[string]any{"prompt": e.prompt}}, nil
}

func (e *env) State() state { return state{e.records.clone(), e.customer, slices.Clone(e.requests)} }

// Clone shares only what no tool changes.
func (e *env) Clone() *env {
	c := *e
	c.records, c.due = e.records.clone(), slices.Clone(e.due)
	return &c
}
