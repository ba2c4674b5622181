package envcore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/schema"
)

// A Spec describes a kind of environment. Only Name is required.
type Spec struct {
	// Name is the environment's name on the command line and in URLs.
	Name string

	// These are served at /metadata. Description also goes to agents, unless Server is set.
	Description, Readme, Version, Author, DocumentationURL string

	// Tools are the tools of an environment that embeds [MCPEnvironment].
	// Any other gets the tools observe and act.
	Tools []ToolDef

	// Server is optional, and is called once for each mode. It brings an MCP server with
	// resources, prompts, raw tools or options of your own, to which Tools are added.
	// Its handlers reach their session's environment through [Instance].
	Server func(Mode) *mcp.Server

	// Middleware wraps the MCP server's handler, the first outermost. It sees
	// tool calls and listings from every transport.
	Middleware []mcp.Middleware

	// Transforms rewrite results, in order, before anyone sees them.
	Transforms []Transform

	// Tasks is optional. It gives each episode a task; see [CurrentTask].
	Tasks *TaskSpec

	// Rubric is optional. It adds to each step's reward, in simulation mode only.
	Rubric Rubric

	// Stateless promises that no call depends on an earlier one, so a request
	// that names no session may run on a temporary instance.
	Stateless bool

	// Replayable promises that taking the same actions again does no harm outside the
	// instance. Recovery after a crash needs it, and so does forking without Clone.
	Replayable bool

	// RunsCode says that the environment needs a Python sandbox, so that a server
	// checks for one at its start. [PythonTool] sets it.
	RunsCode bool

	// MaxSteps truncates an episode in simulation mode. Zero means no limit.
	MaxSteps int

	// MaxSessions caps this environment below the server's limit. Zero means no cap. At the
	// cap, a new instance waits up to five seconds for an old one to finish closing.
	MaxSessions int
}

// A Kind is a checked environment type, with the schemas and MCP servers that
// all its sessions share. It is safe for concurrent use.
type Kind struct {
	spec      Spec
	schemas   Schemas
	live      chan struct{} // has a token for each open instance, if the spec has a cap
	toolboxes [len(modes)]*toolbox

	forwardedHeaders []string        // those of a caller that its tools pass on
	lenders          []engine.Lender // each episode borrows from them
	pauses           bool            // a tool may stop the step's clock
	ownCode          bool            // the author set RunsCode

	usesTools    bool // the environment embeds MCPEnvironment
	ownActions   bool // its Step takes actions that are not tool calls
	typedActions bool // its actions have fields that a tool action could be mistaken for

	// These hide the author's types from the step path.
	create func(ctx context.Context) (any, error)
	reset  func(c *call, opts ResetOptions) (engine.Outcome, error)
	decode func(action []byte) (any, error)
	step   func(c *call, action any) (engine.Outcome, error)
	clone  func(env any) any // nil if it can't
	state  func(env any) any
}

var kindName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Define checks an environment type and builds what its sessions share. newEnv
// makes one instance; its context ends with the request that needed the instance.
// The error lists all that is wrong with the types, tools and spec.
func Define[E Environment[A, O, S], A, O, S any](newEnv func(context.Context) (E, error), spec Spec) (*Kind, error) {
	env := reflect.TypeFor[E]()
	k := &Kind{spec: spec, usesTools: env.Implements(reflect.TypeFor[toolUser]())}
	k.ownCode = spec.RunsCode
	k.noteNeeds()
	k.ownActions = !k.usesTools || reflect.TypeFor[A]() != reflect.TypeFor[Empty]()

	actions, actionErr := schema.DecoderFor(reflect.TypeFor[A]())
	if actionErr != nil {
		actionErr = fmt.Errorf("action: %w", actionErr)
	}
	err := errors.Join(
		k.checkSpec(env),
		actionErr,
		checkTools(spec.Tools, env),
		checkTransforms[O](spec.Transforms),
	)
	if err == nil {
		k.schemas, err = describe[O, S](k, actions.Schema)
	}
	if err == nil {
		tools := spec.Tools
		if !k.usesTools {
			tools = playTools[E, A, O, S](k, actions.Schema)
			fields := actions.Schema.Properties
			k.typedActions = fields == nil || fields["type"] != nil || fields["tool_name"] != nil
		}
		err = k.buildToolboxes(tools)
	}
	if err != nil {
		return nil, fmt.Errorf("environment %q: %w", spec.Name, err)
	}

	if spec.MaxSessions > 0 {
		k.live = make(chan struct{}, spec.MaxSessions)
	}
	k.create = func(ctx context.Context) (any, error) { return newEnv(ctx) }
	if _, ok := any(*new(E)).(interface{ Clone() E }); ok && k.lenders == nil {
		k.clone = func(env any) any { return env.(interface{ Clone() E }).Clone() }
	}
	k.state = func(env any) any { return env.(E).State() }
	k.reset = func(c *call, opts ResetOptions) (engine.Outcome, error) {
		res, err := c.instance.env.(E).Reset(c, opts)
		if err != nil {
			return engine.Outcome{}, fromAuthor(err)
		}
		c.report(opts)
		return conclude(c, &res, Step{})
	}
	k.decode = func(data []byte) (any, error) {
		action := new(A)
		if problems := actions.Decode(data, action, isMetadata); problems != nil {
			return nil, invalid(problems...)
		}
		return action, nil
	}
	k.step = func(c *call, action any) (engine.Outcome, error) {
		c.episode.steps++
		source := c.instance.source
		res, err := c.instance.env.(E).Step(c, *action.(*A))
		if err != nil && c.inner.count > 0 {
			return engine.Outcome{}, asFault(err) // too late to refuse: tools have run
		} else if err != nil {
			c.episode.steps--
			c.instance.source = source
			return engine.Outcome{}, fromAuthor(err)
		}
		return conclude(c, &res, Step{Action: c.req.Data})
	}
	return k, nil
}

// noteNeeds works out what the kind's tools need of a session.
func (k *Kind) noteNeeds() {
	k.spec.RunsCode, k.lenders, k.forwardedHeaders, k.pauses = k.ownCode, nil, nil, false
	for _, d := range k.spec.Tools {
		k.spec.RunsCode = k.spec.RunsCode || d.runsCode
		if d.outside == nil {
			continue
		}
		k.pauses = k.pauses || d.outside.Pauses
		if lender := d.outside.Lender; !slices.Contains(k.lenders, lender) {
			k.lenders, k.forwardedHeaders = append(k.lenders, lender), append(k.forwardedHeaders, lender.ForwardedHeaders()...)
		}
	}
	slices.Sort(k.forwardedHeaders)
	k.forwardedHeaders = slices.Compact(k.forwardedHeaders)
}

// MustDefine is [Define] for package-level variables. It panics on an error.
func MustDefine[E Environment[A, O, S], A, O, S any](newEnv func(context.Context) (E, error), spec Spec) *Kind {
	k, err := Define[E, A, O, S](newEnv, spec)
	if err != nil {
		panic(err)
	}
	return k
}

func (k *Kind) checkSpec(env reflect.Type) error {
	var errs []error
	if !kindName.MatchString(k.spec.Name) {
		errs = append(errs, errors.New("the name must be 1 to 64 letters, digits, _ or -, and start with a letter or digit"))
	}
	if k.spec.MaxSteps < 0 || k.spec.MaxSessions < 0 {
		errs = append(errs, errors.New("MaxSteps and MaxSessions must not be negative"))
	}
	if k.spec.Tasks != nil {
		errs = append(errs, checkSplits(k.spec.Tasks.Splits))
	}
	if len(k.spec.Tools) > 0 && !k.usesTools {
		errs = append(errs, fmt.Errorf("%s has tools, so it must embed envcore.MCPEnvironment", env))
	}
	return errors.Join(errs...)
}

// isMetadata lets any action carry the member that OpenEnv's clients add to all of them.
func isMetadata(name string) bool { return name == "metadata" }

// Name returns the name from the kind's spec.
func (k *Kind) Name() string { return k.spec.Name }

// Spec returns the spec that the kind was defined with. Its slices must not be changed.
func (k *Kind) Spec() Spec { return k.spec }

// Schemas returns the JSON Schemas of the kind's messages. They must not be changed.
func (k *Kind) Schemas() Schemas { return k.schemas }

// MCPServer returns the server behind the kind's tools in one mode. Middleware, tools,
// resources and prompts that are added to it reach every session and transport.
func (k *Kind) MCPServer(mode Mode) *mcp.Server {
	box := k.toolboxes[mode]
	box.handler() // brings middleware that was added since the last request inside the step path
	return box.server
}
