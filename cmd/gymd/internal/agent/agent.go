// Package agent lets a model call tools until it stops, over OpenAI's Responses or Chat Completions API.
//
// What the policy caused, such as a failed call or a full context, is part of the [Result].
// An error always means that the tools or the model's endpoint failed.
package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// The reasons why a run stopped.
const (
	StopAnswered     = "answered"         // a reply called no tool
	StopEpisodeDone  = "episode_done"     // a call ended the episode
	StopMaxRounds    = "max_rounds"       // see Limits
	StopMaxToolCalls = "max_tool_calls"   // see Limits
	StopMaxTokens    = "max_tokens"       // a reply was cut off before it called a tool
	StopContextFull  = "context_full"     // the conversation outgrew the model's context
	StopFiltered     = "content_filter"   // the endpoint withheld a reply
	StopRepetition   = "repetition"       // the endpoint stopped a reply that repeated itself
	StopUnreadable   = "unreadable_reply" // the endpoint could not parse what its model wrote
	StopError        = "error"            // Run returned one
)

// A Toolbox runs the calls of one run, one at a time.
type Toolbox interface {
	// Call takes the arguments as the model wrote them, which need not be JSON. An error ends the run.
	Call(ctx context.Context, tool, arguments string) (Outcome, error)
}

// An Outcome is all that a model may learn of a call. One of Result and Failure is set.
type Outcome struct {
	Result  *envcore.ToolResult
	Failure *envcore.ToolError
	Done    bool // the episode is over
}

// Failed is the outcome of a call that the policy is to blame for.
func Failed(kind, message string) Outcome {
	return Outcome{Failure: &envcore.ToolError{Type: kind, Message: message}}
}

// A Policy decides the calls, in the conversation that it opens. [Model.Start] is one.
// The tools have names that a function may have.
type Policy func(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation

// A Conversation holds one run's history. It takes the last round's calls, each with its Output, and
// returns the next round. It corrects the Output of a call whose images the model can't be shown.
type Conversation func(ctx context.Context, answered []Call) (Round, error)

// Limits bound a run. Both must be positive.
type Limits struct {
	Rounds    int `json:"max_rounds"`     // replies of the model
	ToolCalls int `json:"max_tool_calls"` // over all rounds
}

// Check names the flag of a limit that can't be used.
func (l Limits) Check() error {
	if l.Rounds < 1 || l.ToolCalls < 1 {
		return errors.New("--max-rounds and --max-tool-calls must be at least 1")
	}
	return nil
}

// A Job is what a run starts from.
type Job struct {
	System  string
	Prompt  []envcore.Message
	Tools   []envcore.ToolInfo
	Toolbox Toolbox
	Limits  Limits

	// LastWord gives the model one more round after a call past the limit, to answer with what it has.
	LastWord bool

	// OnCall is optional. It sees each call once it has its output.
	OnCall func(Call)
}

// opening moves the system messages that lead the prompt to the front of the job's own,
// as many chat templates take only one.
func (j Job) opening() (system string, prompt []envcore.Message) {
	var parts []string
	for prompt = j.Prompt; len(prompt) > 0 && prompt[0].Role == "system"; prompt = prompt[1:] {
		parts = append(parts, prompt[0].Content)
	}
	parts = slices.DeleteFunc(append(parts, j.System), func(text string) bool { return text == "" })
	return strings.Join(parts, "\n\n"), prompt
}

// A Result is a run as far as it got.
type Result struct {
	Text      string  `json:"text"` // of the last reply
	Stop      string  `json:"stop_reason"`
	Model     string  `json:"model,omitempty"` // as the endpoint named it
	ToolCalls int     `json:"tool_calls"`      // those that reached the toolbox
	Usage     Usage   `json:"usage"`
	Trace     []Round `json:"trace"`
}

// A Round is one reply of the model, with the answers to its calls.
type Round struct {
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	Usage Usage  `json:"usage,omitzero"`

	model      string
	checkUsage Usage  // of any request that checked whether the prompt was cut
	stop       string // why the reply is not whole, if it isn't
}

// A Call is one call of a tool.
type Call struct {
	ID        string `json:"id,omitempty"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Output    string `json:"output"`          // what the model was told
	Error     string `json:"error,omitempty"` // the kind of failure

	images              []string // of the result, as data URLs
	outputWithoutImages string
}

// Usage counts tokens, as the endpoint reported them.
type Usage struct {
	Input     int64 `json:"input_tokens"`
	Output    int64 `json:"output_tokens"`
	Reasoning int64 `json:"reasoning_tokens"` // a part of Output
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.Reasoning += other.Reasoning
}

type run struct {
	Job
	Result
	toolOf       map[string]string // by the name of the function that a model sees
	done, capped bool
}

// Run plays a job. With an error, the result still holds what had happened by then.
func Run(ctx context.Context, policy Policy, job Job) (_ Result, err error) {
	functions, toolOf := asFunctions(job.Tools)
	system, prompt := job.opening()
	r := &run{Job: job, Result: Result{Trace: []Round{}}, toolOf: toolOf}
	r.Stop, err = r.converse(ctx, policy(system, prompt, functions))
	return r.Result, err
}

func (r *run) converse(ctx context.Context, next Conversation) (stop string, err error) {
	var answered []Call
	for range r.Limits.Rounds {
		if err := ctx.Err(); err != nil {
			return StopError, err
		}
		round, err := next(ctx, answered)
		switch {
		case errors.Is(err, errContextFull) && len(r.Trace) > 0: // before that, the policy has added nothing
			return StopContextFull, nil
		case errors.Is(err, errUnreadableReply):
			return StopUnreadable, nil
		case err != nil:
			return StopError, &ModelError{err}
		}
		r.Text, r.Model, r.Trace = round.Text, round.model, append(r.Trace, round)
		r.Usage.Add(round.Usage)
		r.Usage.Add(round.checkUsage)

		wasCapped := r.capped
		for i := range round.Calls {
			if err := r.answer(ctx, &round.Calls[i]); err != nil {
				return StopError, err
			}
		}
		switch {
		case r.done:
			return StopEpisodeDone, nil
		case wasCapped, r.capped && !r.LastWord:
			return StopMaxToolCalls, nil
		case len(round.Calls) == 0:
			return cmp.Or(round.stop, StopAnswered), nil
		}
		answered = round.Calls
	}
	return StopMaxRounds, nil
}

// answer gives a call its output, whether or not it may run.
func (r *run) answer(ctx context.Context, call *Call) (err error) {
	var out Outcome
	call.Tool = cmp.Or(r.toolOf[call.Tool], call.Tool) // an unknown name is for the toolbox to refuse
	switch {
	case r.done:
		out = Failed(KindEpisodeOver, "the episode is over, so the call did not run")
	case r.ToolCalls >= r.Limits.ToolCalls:
		r.capped = true
		out = Failed(KindLimit, fmt.Sprintf("the limit of %d tool calls is reached, so the call did not run", r.Limits.ToolCalls))
	default:
		r.ToolCalls++
		if out, err = r.Toolbox.Call(ctx, call.Tool, call.Arguments); err != nil {
			return err
		}
		r.done = out.Done
	}
	if out.Failure != nil {
		call.Error, call.Output = out.Failure.Type, envelope(out.Failure)
	} else {
		call.setResult(out.Result)
	}
	if r.OnCall != nil {
		r.OnCall(*call)
	}
	return nil
}

// A ModelError is a failure of the model's endpoint, and not of the tools.
type ModelError struct{ err error }

// Error names the endpoint and the cause.
func (e *ModelError) Error() string { return "the model's endpoint: " + e.err.Error() }

// Unwrap returns the cause.
func (e *ModelError) Unwrap() error { return e.err }

// Arguments returns what a model wrote as JSON: the object, or else a string that holds the
// text, which an environment refuses and scores like any other bad arguments.
func Arguments(text string) json.RawMessage {
	if object, ok := asObject(text); ok {
		return object
	}
	return jsonx.AppendString(nil, text)
}

// asObject takes no text for an object with no members, as models write for a tool with no arguments.
func asObject(text string) (object json.RawMessage, ok bool) {
	object = bytes.Trim([]byte(text), " \t\r\n")
	if jsonx.Absent(object) {
		return json.RawMessage("{}"), true
	}
	return object, jsonx.Kind(object) == '{' && jsonx.Screen(object) == nil && jsonx.Valid(object) == nil
}
