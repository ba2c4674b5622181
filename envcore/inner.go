package envcore

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// Limits on the tool calls that one step makes.
const (
	maxInnerCalls    = 10_000
	maxInnerDepth    = 8
	maxInnerLogBytes = 1 << 20
)

// innerCalls is a step's account of the tool calls made within it.
type innerCalls struct {
	count, depth int
	log          []byte  // an open JSON array, for metadata.tool_calls
	cut          bool    // the log is full
	pythonTime   float64 // what its calls of the python tool have used, in time limits
	inCode       bool

	// transparent says that the step only carries its calls, so it adds no reward of its own.
	transparent bool
}

// A Callable calls one tool with a struct or a map of arguments. A failure that the policy
// caused is a [*ToolError]. Any other error is an [*Error]: a fault, or a call after the end.
type Callable func(arguments any) (*ToolResult, error)

// Callables returns the tools of the current mode as Go functions, for use within the Step
// or tool that ctx belongs to, one at a time. Each call takes the step path: it is validated,
// counted, scored and listed in metadata.tool_calls, and its reward is added to the step's.
func (MCPEnvironment) Callables(ctx context.Context) (map[string]Callable, error) {
	c := mustCall(ctx)
	tools, err := c.ownTools()
	callables := make(map[string]Callable, len(tools))
	for _, tool := range tools {
		callables[tool.Name] = func(arguments any) (*ToolResult, error) {
			data, err := jsonx.Marshal(arguments)
			if err != nil {
				return nil, Fault(fmt.Errorf("the arguments for %q: %w", tool.Name, err))
			}
			return c.callInner(tool.Name, data)
		}
	}
	return callables, err
}

// callInner runs a tool call inside the step that holds the turn, and passes its reward and ending on to that step.
func (c *call) callInner(name string, arguments []byte) (*ToolResult, error) {
	if err := c.admitInner(); err != nil {
		return nil, err
	}
	e, in := &c.episode, &c.inner
	if in.count++; in.count == 1 {
		e.steps-- // the first call takes the outer step's place in the count
	}
	outer := c.takeEffects()
	before, exchange, ownTool, wrapped := *e, c.exchange, c.ownTool, c.wrapped
	c.exchange, e.seedUnreported = nil, false
	in.depth++
	out, err := c.callTool(name, arguments)
	in.depth--
	c.exchange, c.ownTool, c.wrapped = exchange, ownTool, wrapped
	e.total, e.seedUnreported = before.total, before.seedUnreported // the outer step adds the sum
	if err != nil {
		c.fail(asFault(err))
		return nil, err
	}
	in.record(name, arguments, &out)

	if out.Rewarded {
		outer.reward, outer.rewarded = outer.reward+out.Reward, true
	}
	if e.done {
		outer.ended, outer.truncated, outer.endReason = true, e.truncated, e.endReason
	}
	c.affect(func(pending *effects) { *pending = outer })
	tool := toolOf(&out)
	if tool.Error != nil {
		return nil, tool.Error
	}
	return tool.Result, nil
}

func (c *call) admitInner() error {
	c.session.mu.Lock()
	over, failure := c.over, c.instance.fault
	ended := c.effects.ended
	c.session.mu.Unlock()
	switch {
	case failure != nil:
		return failure
	case over:
		return fault(ReasonEnvironment, "a tool was called after its step was over")
	case c.episode.steps == 0 || (c.req.Op != engine.OpStep && c.req.Op != engine.OpCallTool):
		return fault(ReasonEnvironment, "a tool was called outside a step")
	case c.episode.done || ended:
		return &Error{Code: CodeExecution, Reason: ReasonEpisodeDone, Message: "the episode is over"}
	case c.inner.count >= maxInnerCalls || c.inner.depth >= maxInnerDepth:
		return &ToolError{Type: ToolExecutionError, Message: fmt.Sprintf("one step may make %d tool calls, nested %d deep", maxInnerCalls, maxInnerDepth)}
	}
	return nil
}

func (in *innerCalls) record(name string, arguments []byte, out *engine.Outcome) {
	if in.cut {
		return
	}
	log := append(in.log, ',')
	if len(in.log) <= len("[") {
		log = []byte("[")
	}
	log = jsonx.AppendString(append(log, `{"tool_name":`...), name)
	log = appendObject(append(log, `,"arguments":`...), arguments)
	if tool := toolOf(out); tool.Error == nil {
		log = tool.Result.appendData(append(log, `,"result":`...))
	} else {
		failure, _ := jsonx.Marshal(tool.Error) // only strings
		log = append(append(log, `,"error":`...), failure...)
	}
	if out.Rewarded {
		log = jsonx.AppendFloat(append(log, `,"reward":`...), out.Reward)
	}
	if out.Metadata != nil {
		log = append(append(log, `,"metadata":`...), out.Metadata...)
	}
	if in.cut = len(log) > maxInnerLogBytes; !in.cut {
		in.log = append(log, '}')
	}
}

// report puts the log in the metadata of the outermost step.
func (in *innerCalls) report(c *call) {
	if in.depth > 0 || (in.log == nil && !in.cut) {
		return
	}
	if in.log == nil {
		in.log = []byte("[")
	}
	SetMetadata(c, "tool_calls", json.RawMessage(append(in.log, ']')))
	if c.parts != nil {
		SetMetadata(c, metaParts, c.parts)
	}
	if in.cut {
		SetMetadata(c, "tool_calls_cut", true)
	}
}
