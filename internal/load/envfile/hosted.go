package envfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/secret"
)

// hostedKeys are those of a file that go with the key environment.
var hostedKeys = []string{"interpreter", "arguments", "env", "reset_with", "illegal_move", "session_memory"}

// A hostedEntry is the Python environment that a file names.
type hostedEntry struct {
	place
	hosted.Config
}

// openHosted opens a Python environment that the command line names.
func openHosted(ctx context.Context, target string, opts Options) (*Env, error) {
	host, err := opts.startHosted(ctx, hosted.Config{Target: target})
	if err != nil {
		return nil, err
	}
	kind, err := host.Define(envcore.Spec{})
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	return &Env{Kind: kind, isHosted: true, closers: []func() error{host.Close}}, nil
}

// startHosted takes from the command line what config leaves open.
func (o Options) startHosted(ctx context.Context, config hosted.Config) (*hosted.Host, error) {
	if o.Python != nil && *o.Python != "" {
		if config.Python = cmp.Or(config.Python, *o.Python); config.Python != *o.Python {
			o.logger().Warn("the file's interpreter runs its environment, and --python only runs code", "env", config.Target)
		}
	}
	if config.IllegalMove == nil {
		config.IllegalMove = o.hosted.IllegalMove
	}
	config.Replayable, config.MemoryBytes = cmp.Or(config.Replayable, o.hosted.Replayable), cmp.Or(config.MemoryBytes, o.hosted.MemoryBytes)
	config.Logger = o.logger()
	return hosted.Start(ctx, config)
}

func (p *parser) readHosted(o object) *hostedEntry {
	v := o.get("environment")
	if !v.present() {
		o.refuse("goes with environment, which names a Python environment", hostedKeys...)
		return nil
	}
	p.filled = nil
	c := hosted.Config{
		Target: v.text(), Dir: filepath.Dir(p.doc.path),
		Python: p.expand(o.get("interpreter"), false), Env: p.expandEnv(o.get("env"), false),
	}
	if strings.Contains(c.Python, "/") {
		c.Python, _ = filepath.Abs(p.resolve(c.Python)) // if it fails, no interpreter is found either
	}
	if arguments := o.get("arguments"); arguments.present() {
		var err error
		expand := func(v value) string { return p.expand(v, false) }
		if c.Arguments, err = json.Marshal(arguments.data(expand)); err != nil || !arguments.is(yaml.MappingNode) {
			arguments.must("a map of keyword arguments, with no .nan or .inf")
		}
	}
	c.Conceal = secret.Whole(secretsIn(p.filled), minSecretLen, "[secret]")
	if replayable := o.get("replayable"); replayable.present() {
		c.Replayable = new(replayable.flag())
	}
	if exceptions := o.get("illegal_move"); exceptions.is(yaml.ScalarNode) {
		c.IllegalMove = []string{exceptions.text()}
	} else {
		c.IllegalMove = exceptions.texts()
	}
	if memory := o.get("session_memory"); memory.present() && (*units.Size)(&c.MemoryBytes).Set(memory.text()) != nil {
		memory.must("a size, such as 4GiB")
	}
	for _, keyword := range o.get("reset_with").members() {
		if c.ResetWith == nil {
			c.ResetWith = map[string]string{}
		}
		if c.ResetWith[keyword.name] = keyword.text(); keyword.name == "seed" || keyword.name == "episode_id" {
			keyword.failf("%s is the trainer's to give, and can't come from a task", keyword.name)
		}
	}
	if !o.get("tasks").present() {
		o.refuse("needs tasks", "reset_with")
	}
	return &hostedEntry{v.place, c}
}

// openHost starts the file's Python environment, and returns what defines its kind. Without one, the kind is only its tools.
func (l *loader) openHost(ctx context.Context) (define func(envcore.Spec) (*envcore.Kind, error), _ error) {
	entry := l.environment
	if entry == nil {
		return func(spec envcore.Spec) (*envcore.Kind, error) { return envcore.Define(envcore.Zero[instance], spec) }, nil
	}
	host, err := l.startHosted(ctx, entry.Config)
	if err != nil {
		return nil, entry.errorf("%w", err)
	}
	l.closers = append(l.closers, host.Close)
	switch usesTools := host.Describe().UsesTools; {
	case !usesTools && l.servers != nil:
		return nil, entry.errorf("%s takes actions, so it can't have the tools of mcp_servers", entry.Target)
	case !usesTools && l.tasks != nil && entry.ResetWith == nil:
		return nil, entry.errorf("%s would never see its task: name the arguments of its reset, as in reset_with: {question: prompt}", entry.Target)
	}
	for _, field := range slices.Sorted(maps.Values(entry.ResetWith)) {
		l.needs.add(field)
	}
	return host.Define, nil
}
