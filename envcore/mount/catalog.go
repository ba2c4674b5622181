package mount

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/schema"
)

// A tool is one of a server's tools, as the server lists it.
type tool struct {
	mcp.Tool
	server    *mounted
	input     map[string]any
	arguments schema.Foreign
	wraps     bool   // its value is under "result"
	guarded   bool   // an agent's call of it needs approval
	offeredAs string // empty if the agent doesn't get it
}

func (s *mounted) readCatalog(ctx context.Context) error {
	field := "command"
	if s.URL != "" {
		field = "server_url"
	} else if s.Python != "" {
		field = "python"
		if err := s.startPython(ctx); err != nil {
			return s.errorf(field, "", "%w", err)
		}
	}
	listed, err := s.listTools(ctx)
	if err != nil {
		return s.errorf(field, "", "%w", err)
	}
	s.catalog = map[string]*tool{}
	for _, listing := range listed {
		if s.catalog[listing.Name] != nil {
			return s.errorf(field, listing.Name, "the server lists two tools named %q", listing.Name)
		}
		s.catalog[listing.Name] = s.newTool(listing)
	}
	if len(listed) == 0 && s.taskTools != nil {
		return s.errorf(field, "", "all of the server's tools can be called only as MCP tasks, which gymd doesn't run")
	} else if len(listed) == 0 {
		return s.errorf(field, "", "the server has no tools")
	}
	errs := slices.Concat(s.unknown("allowed_tools", s.AllowedTools.names()), s.unknown("hidden_tools", s.HiddenTools))
	if s.ResetTool != "" {
		errs = append(errs, s.unknown("reset_tool", []string{s.ResetTool})...)
	}
	if a := s.RequireApproval; a != nil {
		errs = append(errs, s.unknown("require_approval", slices.Concat(a.Always.names(), a.Never.names()))...)
	}
	return errors.Join(errs...)
}

func (s *mounted) newTool(listing *mcp.Tool) *tool {
	t := &tool{Tool: *listing, server: s, input: map[string]any{"type": "object"}}
	input, _ := listing.InputSchema.(map[string]any)
	maps.Copy(t.input, input)
	t.InputSchema, t.arguments, t.guarded = t.input, schema.NewForeign(t.input), s.RequireApproval.covers(t)
	if output, _ := listing.OutputSchema.(map[string]any); output["type"] != "object" {
		t.OutputSchema = nil // it would invalidate the whole list for clients before 2026-07-28
	} else if value := property(output, "result"); value != nil && value["type"] != "object" {
		t.wraps = len(output["properties"].(map[string]any)) == 1
	}
	return t
}

func property(object map[string]any, name string) map[string]any {
	properties, _ := object["properties"].(map[string]any)
	found, _ := properties[name].(map[string]any)
	return found
}

func (s *mounted) names() []string { return slices.Sorted(maps.Keys(s.catalog)) }

func (s *mounted) unknown(field string, names []string) (errs []error) {
	for _, name := range names {
		if slices.Contains(s.taskTools, name) {
			errs = append(errs, s.errorf(field, name, "%q can be called only as an MCP task, which gymd doesn't run", name))
		} else if s.catalog[name] == nil {
			errs = append(errs, s.errorf(field, name, "the server has no tool %q; it has %.2000s", name, fmt.Sprintf("%q", s.names())))
		}
	}
	return errs
}

// visible returns the tools that an agent gets.
func (s *mounted) visible() (tools []*tool) {
	for _, name := range s.names() {
		hidden := slices.Contains(s.HiddenTools, name) || name == s.ResetTool
		if t := s.catalog[name]; (s.AllowedTools == nil || s.AllowedTools.selects(t)) && !hidden {
			tools = append(tools, t)
		}
	}
	return tools
}

// offerTools names and defines the tools of all servers.
func (m *Mount) offerTools() error {
	var errs []error
	owners := map[string]string{}
	for _, s := range m.servers {
		errs = append(errs, m.offer(s, owners)...)
		for _, name := range s.names() {
			t, listing := s.catalog[name], driver.Reveal(m)
			*listing = append(*listing, mcpconn.MountedTool{Tool: t.Tool, Label: s.Label, OfferedAs: t.offeredAs, Pool: m.pool()})
		}
	}
	return errors.Join(errs...)
}

func (m *Mount) offer(s *mounted, owners map[string]string) (errs []error) {
	tools := s.visible()
	if len(tools) == 0 && s.AllowedTools != nil && s.AllowedTools.ReadOnly != nil && len(s.HiddenTools) == 0 {
		return []error{s.errorf("allowed_tools", "", "no tool is selected: read_only goes by the server's own readOnlyHint")}
	}
	var python *tool
	prefix, field := s.Label+"__", "server_label"
	switch builtin := slices.Contains(m.opts.BuiltinLabels, s.Label); {
	case builtin && s.Label != driver.PythonLabel:
		prefix = s.Label + "."
	case builtin:
		var err error
		if python, err = choosePython(tools); err != nil {
			return []error{s.errorf(field, "", "%w; the server has %.2000s", err, fmt.Sprintf("%q", s.names()))}
		}
		fallthrough
	default:
		if s.Unprefixed {
			prefix, field = "", "unprefixed"
		}
	}
	if m.opts.Approver == nil {
		if i := slices.IndexFunc(tools, s.RequireApproval.covers); i >= 0 {
			errs = append(errs, s.errorf("require_approval", tools[i].Name, "%q needs approval, and there is nobody to ask", tools[i].Name))
		}
	}
	names := make([]string, len(tools))
	for i, t := range tools {
		if names[i] = prefix + t.Name; t == python {
			names[i] = "python"
		} else if strings.HasSuffix(prefix, ".") && strings.HasPrefix(t.Name, prefix) {
			names[i] = t.Name
		}
	}
	for i, t := range tools {
		name := validName(names[i], func(name string) bool { return owners[name] != "" || slices.Contains(names, name) })
		if name != names[i] {
			s.log.Info("offered a tool under a valid name", "tool", t.Name, "as", name)
		}
		def, err := m.define(t, name, t == python)
		if owner, taken := owners[name]; taken {
			err = fmt.Errorf("server %q has a tool named %q too", owner, name)
		}
		if err != nil {
			errs = append(errs, s.errorf(field, t.Name, "tool %q can't be offered: %w", t.Name, err))
		}
		owners[name], t.offeredAs = s.Label, name
		m.tools = append(m.tools, def)
	}
	return errs
}

const maxToolName = 128

var notInToolName = regexp.MustCompile(`[^\w.-]`)

// validName returns a name that MCP allows as it is, and for any other the nearest that is not taken.
func validName(name string, taken func(string) bool) string {
	nearest := notInToolName.ReplaceAllString(name, "_")
	if nearest == name && len(name) <= maxToolName {
		return name
	}
	for n, suffix := 2, ""; ; n, suffix = n+1, "_"+strconv.Itoa(n) {
		if name = nearest[:min(len(nearest), maxToolName-len(suffix))] + suffix; !taken(name) {
			return name
		}
	}
}

// choosePython finds the tool that can be called as python(code).
func choosePython(tools []*tool) (*tool, error) {
	var fitting []*tool
	for _, t := range tools {
		if _, problems := t.arguments.Conform([]byte(`{"code":"pass"}`)); problems == nil && property(t.input, "code") != nil {
			if t.Name == "python" {
				return t, nil
			}
			fitting = append(fitting, t)
		}
	}
	switch len(fitting) {
	case 0:
		return nil, errors.New("to back python, a tool must take a string named code and need nothing else")
	case 1:
		return fitting[0], nil
	}
	return nil, fmt.Errorf("both %q and %q could back python, so allow only one", fitting[0].Name, fitting[1].Name)
}

func (m *Mount) define(t *tool, name string, python bool) (envcore.ToolDef, error) {
	shown := t.Tool
	shown.Name, shown.Description = name, strings.TrimSpace(t.server.Description+"\n\n"+t.Description)
	shown.Meta = nil // it may point to resources, which are not mounted
	def := driver.Tool{Tool: shown, Pool: m.pool()}
	if python {
		def.Aliases = driver.PythonAliases
	}
	def.Run = func(ctx context.Context, arguments jsonx.Value) (driver.Reply, error) {
		result, err := m.call(ctx, t, arguments.Text, byAgent)
		if e, ok := errors.AsType[*envcore.ToolError](err); ok && e.Type == envcore.ToolExecutionError {
			return driver.Reply{}, errors.New(e.Message) // as a local tool would say it
		} else if err != nil {
			return driver.Reply{}, err
		}
		res := &mcp.CallToolResult{Content: result.Content, Meta: result.Meta}
		if result.Structured != nil {
			res.StructuredContent = json.RawMessage(result.Structured)
		}
		return driver.Reply{CallToolResult: res, Wrapped: result.Wrapped}, nil
	}
	if t.input["type"] != "object" {
		return engine.DefineTool(def), errors.New("its arguments are not an object")
	}
	return engine.DefineTool(def), driver.CheckToolNames(name)
}
