package envcore

import "context"

// An Environment is a world that a policy acts in. A is its action, O its
// observation and S its state: structs whose json, jsonschema and validate tags
// give the schemas that clients see.
//
// Each session has its own instance, and never calls it concurrently. An instance
// serves one episode after another, until a fault retires it. If it implements
// [io.Closer], it is closed when it is retired or its session ends.
//
// An instance with a method Clone, which returns a deep copy of its own type, can be
// forked at once. Without one, forking replays the episode, if the [Spec] says Replayable.
//
// All randomness must come from [Rand], so that a seed and a list of actions
// always give the same episode.
type Environment[A, O, S any] interface {
	// Reset starts an episode and must clear all that the last one left.
	// Errors mean what they mean for Step.
	Reset(ctx context.Context, opts ResetOptions) (Result[O], error)

	// Step applies an action that has passed validation. A move that the rules
	// forbid is not an error: score it. An error from [Invalid], returned before
	// anything has changed, refuses the request and the episode goes on. Any other
	// error is a fault.
	Step(ctx context.Context, action A) (Result[O], error)

	// State returns what a trainer may inspect. Agents never see it. The session
	// adds episode_id and step_count.
	State() S
}

// A TruncationScorer is an [Environment] whose own rules pay at the end, as a game's do. Without this
// method, a policy that is about to lose could stop, and so escape the penalty.
type TruncationScorer interface {
	// ScoreTruncation returns the reward for a trainer's stopping the episode here. It is added to
	// the rubric's. It is not called at a step limit, which no policy chooses. An error is a fault.
	ScoreTruncation(ctx context.Context) (float64, error)
}

// A Result is what a reset or a step produced.
type Result[O any] struct {
	Observation O

	// Reward is nil when the step has none, which trainers tell apart from 0.
	Reward *float64

	// Done is true for any ending. Truncated adds that a limit ended the episode
	// and not its rules, so the last state still has value to bootstrap from.
	Done, Truncated bool

	// EndReason says why the episode ended, such as "win". It defaults to
	// "terminated" or "truncated", and is "max_steps" at the step limit.
	EndReason string

	// Metadata goes to the trainer and never to an agent.
	Metadata map[string]any
}

// Empty is an action, observation, state or set of tool arguments with no fields.
type Empty struct{}

// Zero makes a zero T. It is the constructor of an environment that needs no setup.
func Zero[T any](context.Context) (*T, error) { return new(T), nil }
