// Package wordle is the game of Wordle, played by messages or by tools.
package wordle

import (
	"context"
	_ "embed"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed README.md
var readme string

// Kind is the wordle environment.
var Kind = envcore.MustDefine(envcore.Zero[env], envcore.Spec{
	Name:        "wordle",
	Description: "Find a hidden word of five letters in six guesses.",
	Readme:      readme,
	Version:     "1.0.0",
	Replayable:  true,
	Tools: envcore.Tools(
		envcore.Tool("get_task", "Read the rules and the game so far.", (*env).getTask),
		envcore.Tool("guess", "Play a word, and get a mark for each letter.", (*env).guess),
	),
})

type env struct {
	envcore.MCPEnvironment
	game game

	// transcript only grows, since trainers slice it by its earlier length. It never
	// repeats a whole message, with which a policy could forge feedback.
	transcript string
}

type result = envcore.Result[Observation]

func (e *env) Reset(ctx context.Context, _ envcore.ResetOptions) (result, error) {
	*e = env{game: game{answer: answers[envcore.Rand(ctx).IntN(len(answers))]}, transcript: instructions}
	return result{Observation: e.observe(), Reward: new(0.0), Metadata: map[string]any{"prompt": instructions}}, nil
}

func (e *env) Step(ctx context.Context, a Action) (result, error) {
	e.play(ctx, a.Message)
	return result{Observation: e.observe()}, nil
}

func (e *env) getTask(context.Context, envcore.Empty) (string, error) { return e.transcript, nil }

type guessArgs struct {
	// Word has no bounds in the schema: a bad one is an invalid move, as it is in a message.
	Word string `json:"word" jsonschema:"a word of five letters; brackets are optional"`
}

func (e *env) guess(ctx context.Context, in guessArgs) (string, error) {
	return e.play(ctx, in.Word), nil
}

// play makes and scores a move, and returns what it adds to the transcript.
func (e *env) play(ctx context.Context, message string) string {
	e.game.play(message)
	envcore.Reward(ctx, e.game.reward())
	envcore.SetMetadata(ctx, "reward_signals", rewardSignals(&e.game))
	if e.game.ending != "" {
		envcore.End(ctx, e.game.ending)
	}
	text := reply(&e.game)
	e.transcript += "\n\n" + text
	return text
}

func (e *env) Clone() *env {
	c := *e
	c.game.words, c.game.guesses = slices.Clone(e.game.words), slices.Clone(e.game.guesses)
	return &c
}
