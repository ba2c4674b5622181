// Package echo is the smallest tool environment: its tools return what they are given.
package echo

import (
	"context"
	_ "embed"
	"unicode/utf8"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the echo environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "echo",
	Description: "Tools that return the message they are given.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
	Stateless:   true,
	Tools: envcore.Tools(
		envcore.Tool("echo_message", "Return the message unchanged.", (*env).echoMessage),
		envcore.Tool("echo_with_length", "Return the message and its length in characters.", (*env).echoWithLength),
	),
})

type env struct{ envcore.MCPEnvironment }

type args struct {
	Message string `json:"message" jsonschema:"the text to return"`
}

type measured struct {
	Message string `json:"message"`
	Length  int    `json:"length"`
}

func (*env) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{Reward: new(0.0)}, nil
}

func (*env) echoMessage(_ context.Context, in args) (string, error) { return in.Message, nil }

func (*env) echoWithLength(_ context.Context, in args) (measured, error) {
	return measured{in.Message, utf8.RuneCountInString(in.Message)}, nil
}

func (e *env) Clone() *env { return new(*e) }
