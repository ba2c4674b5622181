package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Limits on the tool calls that one step makes.
const (
	maxNestedCalls    = 10_000
	maxNestedDepth    = 8
	maxNestedLogBytes = 1 << 20
)

// nestedCalls is a step's account of the tool calls that are made within it, by code or through Callables.
type nestedCalls struct {
	count, depth int
	log          []byte        // an open JSON array, for metadata.tool_calls
	cut          bool          // the log is full
	pythonTime   float64       // what its calls of the python tool have used, in time limits
	timeUsed     time.Duration // by the calls that code has made
	inCode       bool

	// codeStep says that the step is a code action or a call of execute_code, which adds no reward to that of its calls.
	codeStep bool
	reported bool // the metadata has the log as it stands
}

// inCodeStep reports whether a code step is running, and not one of its calls.
func (in *nestedCalls) inCodeStep() bool { return in.codeStep && in.depth == 0 }

// CallTool runs a tool call inside the step that holds the turn, and passes its reward and ending on to that step.
func (x *stepContext) CallTool(name string, arguments []byte) (*driver.ToolResult, error) {
	c := x.call()
	if err := c.admitNested(); err != nil {
		return nil, err
	}
	e, in := &c.episode, &c.nested
	if in.count++; in.count == 1 {
		e.steps-- // the first call takes the outer step's place in the count
	}
	outer := c.takeEffects()
	before, exchange := *e, c.exchange
	c.exchange, e.seedUnreported = nil, false
	in.depth++
	out, err := c.step(driver.Action{Type: driver.CallTool, Tool: name, JSON: jsonx.Value{Text: arguments}})
	in.depth--
	c.exchange = exchange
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
	tool := out.ToolCall
	if tool.Error != nil {
		return nil, (*envcore.ToolError)(tool.Error)
	}
	return tool.Result, nil
}

func (c *call) admitNested() error {
	c.session.mu.Lock()
	over, failure := c.over, c.instance.fault
	ended := c.effects.ended
	c.session.mu.Unlock()
	switch {
	case failure != nil:
		return failure
	case over:
		return wire.Fault(envcore.ReasonEnvironment, "a tool was called after its step was over")
	case c.episode.steps == 0 || (c.req.Op != OpStep && c.req.Op != OpCallTool):
		return wire.Fault(envcore.ReasonEnvironment, "a tool was called outside a step")
	case c.episode.done || ended:
		return errEpisodeDone("the episode is over")
	case c.nested.count >= maxNestedCalls || c.nested.depth >= maxNestedDepth:
		return &envcore.ToolError{Type: envcore.ToolExecutionError, Message: fmt.Sprintf("one step may make %d tool calls, nested %d deep", maxNestedCalls, maxNestedDepth)}
	}
	return nil
}

func (in *nestedCalls) record(name string, arguments []byte, out *Outcome) {
	if in.reported = false; in.cut {
		return
	}
	log := append(in.log, ',')
	if len(in.log) <= len("[") {
		log = []byte("[")
	}
	log = jsonx.AppendString(append(log, `{"tool_name":`...), name)
	log = appendObject(append(log, `,"arguments":`...), arguments)
	if tool := out.ToolCall; tool.Error == nil {
		log = tool.Result.AppendValue(append(log, `,"result":`...))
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
	if in.cut = len(log) > maxNestedLogBytes; !in.cut {
		in.log = append(log, '}')
	}
}

// reportNested puts the log of nested calls in the metadata of the outermost step.
func (c *call) reportNested() {
	in, step := &c.nested, c.context()
	if in.depth > 0 || in.reported || (in.log == nil && !in.cut) {
		return
	}
	if in.reported = true; in.log == nil {
		in.log = []byte("[")
	}
	step.SetMetadata("tool_calls", json.RawMessage(append(slices.Clip(in.log), ']')))
	if c.parts != nil {
		c.showParts(step.SetMetadata, c.parts)
	}
	if in.cut {
		step.SetMetadata("tool_calls_cut", true)
	}
}
