package envcore

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/driver"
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

	// A driver takes the place of Define's Go type, for an environment in another language.
	hiddenDriver //nolint:unused // the linter does not follow Reveal
}

// A Kind is a checked environment type, with the schemas and MCP servers that
// all its sessions share. It is safe for concurrent use.
type Kind struct {
	hiddenKind //nolint:unused // the linter does not follow Reveal
	spec       Spec
	schemas    Schemas
}

// These hold the parts of types that only gymd's own packages can reach. Go's docs leave out an embedded type only if it has a plain name.
type (
	hiddenDriver = driver.Hidden[driver.Driver]    //nolint:unused // the linter does not follow Reveal
	hiddenKind   = driver.Hidden[driver.Kind]      //nolint:unused // the linter does not follow Reveal
	hiddenTool   = driver.Hidden[driver.Tool]      //nolint:unused // the linter does not follow Reveal
	hiddenRules  = driver.Hidden[driver.TaskRules] //nolint:unused // the linter does not follow Reveal
)

// DefaultStepTimeout is below the 60 s that OpenEnv's client waits for a reply.
const DefaultStepTimeout = 50 * time.Second

var kindName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Define checks an environment type and builds what its sessions share. newEnv
// makes one instance; its context ends with the request that needed the instance.
// The error lists all that is wrong with the types, tools and spec.
func Define[E Environment[A, O, S], A, O, S any](newEnv func(context.Context) (E, error), spec Spec) (*Kind, error) {
	k := &Kind{spec: spec}
	d, err := *driver.Reveal(&spec), error(nil)
	if d == nil {
		d, err = newGoDriver[E, A, O, S](newEnv, spec)
	}
	if err = errors.Join(spec.check(), err); err == nil {
		err = k.build(d)
	}
	if err != nil {
		return nil, fmt.Errorf("environment %q: %w", spec.Name, err)
	}
	return k, nil
}

// build makes what the engine needs to run the kind.
func (k *Kind) build(d driver.Driver) error {
	core := driver.Reveal(k)
	*core = driver.Kind{Driver: d, Description: d.Describe(), RunsOwnCode: k.spec.RunsCode}
	*driver.Reveal(&k.spec) = nil
	if k.spec.MaxSessions > 0 {
		core.OpenInstances = make(chan struct{}, k.spec.MaxSessions)
	}
	for _, def := range k.spec.Tools {
		tool := def.tool()
		k.spec.RunsCode = k.spec.RunsCode || tool.RunsCode
		if tool.Pool != nil && !slices.Contains(core.Pools, tool.Pool) {
			core.Pools, core.ForwardedHeaders = append(core.Pools, tool.Pool), append(core.ForwardedHeaders, tool.Pool.ForwardedHeaders()...)
			if resetter, ok := tool.Pool.(driver.Resetter); ok {
				core.Resetters, core.ResetObservation = append(core.Resetters, resetter), &jsonschema.Schema{Type: "object"}
				core.TakesTaskIndex = core.TakesTaskIndex || resetter.Takes("task_index")
			}
		}
	}
	k.schemas = describe(core.Description)
	slices.Sort(core.ForwardedHeaders)
	core.ForwardedHeaders = slices.Compact(core.ForwardedHeaders)

	tools := k.spec.Tools
	if !core.UsesTools {
		tools = playTools(core)
	}
	return buildRouters(core, &k.spec, tools)
}

// MustDefine is [Define] for package-level variables. It panics on an error.
func MustDefine[E Environment[A, O, S], A, O, S any](newEnv func(context.Context) (E, error), spec Spec) *Kind {
	k, err := Define[E, A, O, S](newEnv, spec)
	if err != nil {
		panic(err)
	}
	return k
}

func (s *Spec) check() error {
	var errs []error
	if !kindName.MatchString(s.Name) {
		errs = append(errs, errors.New("the name must be 1 to 64 letters, digits, _ or -, and start with a letter or digit"))
	}
	if s.MaxSteps < 0 || s.MaxSessions < 0 {
		errs = append(errs, errors.New("MaxSteps and MaxSessions must not be negative"))
	}
	if s.Tasks != nil {
		errs = append(errs, checkSplits(s.Tasks.Splits))
	}
	return errors.Join(errs...)
}

// Name returns the name from the kind's spec.
func (k *Kind) Name() string { return k.spec.Name }

// Spec returns the spec that the kind was defined with. Its slices must not be changed.
func (k *Kind) Spec() Spec { return k.spec }

// Schemas returns the JSON Schemas of the kind's messages. They must not be changed.
func (k *Kind) Schemas() Schemas { return k.schemas }

// MCPServer returns the server behind the kind's tools in one mode. Middleware, tools,
// resources and prompts that are added to it reach every session and transport.
func (k *Kind) MCPServer(mode Mode) *mcp.Server {
	box := driver.Reveal(k).Routers[mode].(*router).toolbox
	box.exposed.Store(true)
	return box.server
}
