// Package coding is a Python session, in the form of OpenEnv's coding environment.
package coding

import (
	"context"
	_ "embed"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the coding environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "coding",
	Description: "A Python session in a sandbox. Variables last from step to step.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
	RunsCode:    true,
})

// An Action is code to run. Its observation is an [envcore.CodeObservation].
type Action struct {
	Code string `json:"code" jsonschema:"the Python code to run"`
}

type state struct {
	LastExitCode int `json:"last_exit_code"`
}

type env struct{ state }

type result = envcore.Result[envcore.CodeObservation]

func (e *env) Reset(context.Context, envcore.ResetOptions) (result, error) {
	e.state = state{}
	return result{}, nil
}

func (e *env) Step(ctx context.Context, a Action) (result, error) {
	ran, err := envcore.RunPython(ctx, a.Code)
	if err != nil {
		return result{}, err
	}
	e.LastExitCode = ran.ExitCode
	res := result{
		Observation: envcore.CodeObservation{Stdout: ran.Stdout, Stderr: ran.Stderr, ExitCode: ran.ExitCode},
		Reward:      new(reward(a.Code, ran)),
	}
	if ran.VariablesLost {
		res.Metadata = map[string]any{"variables_lost": true}
	}
	return res, nil
}

func (e *env) State() state { return e.state }

var frownedUpon = regexp.MustCompile(`import\s+(os|subprocess)|__import__|(eval|exec|open)\(`)

func reward(code string, ran envcore.CodeResult) float64 {
	var tenths int // so that the sums are exact
	if frownedUpon.MatchString(code) {
		tenths -= 10
	}
	if utf8.RuneCountInString(strings.TrimSpace(code)) <= 100 {
		tenths++
	}
	if ran.SyntaxError {
		tenths -= 2
	}
	return float64(tenths) / 10
}

func (e *env) Clone() *env { return new(*e) }
