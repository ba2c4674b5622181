package envfile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/cmdline/approve"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// A server is an entry of mcp_servers.
type server struct {
	mount.Server
	entry object // has the lines for package mount's errors
}

func (s server) isUnprefixed() bool { return s.Unprefixed }

func (s server) failAt(key value, cause string) {
	key.failf("server %.64q: %s: %s", s.Label, key.name, cause)
}

var serverKeys = []string{
	"server_label", "server_url", "command", "python", "interpreter", "server_description", "allowed_tools", "require_approval",
	"headers", "authorization", "forward_headers", "env", "episode_files", "unprefixed", "shared", "pool_size", "call_timeout",
	"reset_tool", "controls_episode", "type",
}

func (p *parser) readServer(v value) server {
	v.name = "a server"
	o := v.object(serverKeys...).withoutNulls()
	o.get("type").oneOf("mcp")
	return p.readEntry(o)
}

func (p *parser) readEntry(o object) server {
	description, _ := o.get("server_description").rawText()
	s := mount.Server{
		Label:           o.require("server_label").text(),
		Description:     description,
		AllowedTools:    readAllowedTools(o.get("allowed_tools")),
		RequireApproval: readApproval(o.get("require_approval")),
		Unprefixed:      o.get("unprefixed").flag(),
		Shared:          o.get("shared").flag(),
		PoolSize:        o.get("pool_size").count(1024),
		CallTimeout:     o.get("call_timeout").duration(),
		ResetTool:       o.get("reset_tool").text(),
		ControlsEpisode: o.get("controls_episode").flag(),
	}
	p.filled = nil
	switch o.choice("server_url", "command", "python") {
	case value{}:
	case o.get("server_url"):
		o.refuse("goes with command, not with server_url", "env", "episode_files")
		o.refuse("goes with python, not with server_url", "interpreter")
		p.readRemote(o, &s)
	case o.get("command"):
		o.refuse("goes with server_url, not with command", "headers", "authorization", "forward_headers")
		o.refuse("goes with python, not with command", "interpreter")
		s.Command = p.readCommand(o.get("command"))
		p.readLocal(o, &s)
	case o.get("python"):
		o.refuse("goes with server_url, not with python", "headers", "authorization", "forward_headers")
		s.Python, s.Interpreter = o.get("python").text(), p.expand(o.get("interpreter"), false)
		p.readLocal(o, &s)
	}
	s.Secrets = secretsIn(p.filled)
	return server{s, o}
}

func (p *parser) readRemote(o object, s *mount.Server) {
	o.get("server_url").text()
	s.URL, s.ForwardHeaders, s.Headers = p.expand(o.get("server_url"), false), o.get("forward_headers").texts(), http.Header{}
	add := func(v value, name, text string) {
		if s.Headers.Values(name) != nil {
			v.failf("the header %.60q is given twice", http.CanonicalHeaderKey(name))
		}
		s.Headers.Set(name, text)
	}
	for _, header := range o.get("headers").members() {
		add(header, header.name, p.expand(header, false))
	}
	if v := o.get("authorization"); v.text() != "" {
		token := p.expand(v, false)
		if strings.Contains(token, " ") {
			v.must(`a bare token, to which "Bearer " is added: put another scheme in headers`)
		}
		add(v, "Authorization", "Bearer "+token)
	}
}

func (p *parser) readCommand(command value) (words []string) {
	if !command.is(yaml.SequenceNode) || len(command.node.Content) == 0 {
		command.must("a list of a program and its arguments, such as [python3, server.py]")
		return nil
	}
	for _, word := range command.items() {
		words = append(words, p.expand(word, true))
	}
	return words
}

func (p *parser) readLocal(o object, s *mount.Server) {
	s.Dir, s.Env = filepath.Dir(p.doc.path), p.expandEnv(o.get("env"), true)
	if v := o.get("episode_files"); v.present() {
		s.EpisodeFiles = p.resolve(v.text())
	}
}

func readAllowedTools(v value) *mount.Filter {
	if v.is(yaml.SequenceNode) {
		return &mount.Filter{ToolNames: v.texts()}
	} else if !v.is(yaml.MappingNode) {
		v.must("a list of the server's names for tools, or a map with tool_names or read_only")
		return nil
	}
	return readFilter(v)
}

func readFilter(v value) *mount.Filter {
	if !v.present() {
		return nil
	}
	o := v.object("tool_names", "read_only").withoutNulls()
	filter := &mount.Filter{ToolNames: o.get("tool_names").texts()}
	if readOnly := o.get("read_only"); readOnly.present() {
		filter.ReadOnly = new(readOnly.flag())
	}
	if len(o.byKey) == 0 {
		v.must("a map with tool_names or read_only")
	} else if o.get("tool_names").present() && filter.ToolNames == nil {
		filter.ReadOnly = nil // no tool is in an empty list, where a Filter would go by ReadOnly alone
	}
	return filter
}

func readApproval(v value) *mount.Approval {
	if v.is(yaml.MappingNode) {
		o := v.object("always", "never").withoutNulls()
		return &mount.Approval{Always: readFilter(o.get("always")), Never: readFilter(o.get("never"))}
	} else if v.oneOf("always", "never") == "always" {
		return new(mount.Approval)
	}
	return nil
}

// terminal is opened once, as two readers would take each other's answers, and only
// if it is needed, as reading it stops a job that runs in the background.
var terminal = sync.OnceValues(approve.OpenTerminal)

// openServers starts the servers, and leaves l.mount nil if there are none.
func (l *loader) openServers(ctx context.Context) (err error) {
	if len(l.servers) == 0 {
		return nil
	}
	opts := mount.Options{Approver: l.Approver, BuiltinLabels: l.BuiltinLabels, Logger: slog.New(rewording{l.logger().Handler(), l.conceal.Replace}).With("env", l.spec.Name)}
	var servers []mount.Server
	for _, s := range l.servers {
		if l.AskByDefault && !s.entry.get("require_approval").present() {
			s.RequireApproval = new(mount.Approval)
		}
		if unanswered := s.RequireApproval != nil && opts.Approver == nil; unanswered && l.AskByDefault {
			return ErrNoApprover
		} else if unanswered && l.AskOnTerminal {
			if tty, err := terminal(); err == nil { // without one, Open names the tool that needs it
				opts.Approver = tty.Approve
			}
		}
		if s.Python != "" && s.Interpreter == "" && l.Python != nil {
			if s.Interpreter = *l.Python; strings.Contains(s.Interpreter, "/") { // a flag's path is not relative to the file
				if s.Interpreter, err = filepath.Abs(s.Interpreter); err != nil {
					return err
				}
			}
		}
		servers = append(servers, s.Server)
	}
	if l.mount, err = mount.Open(ctx, opts, servers...); err != nil {
		return errors.Join(l.locate(err), l.doc.err())
	}
	l.closers = append(l.closers, l.mount.Close)
	return nil
}

// locate notes each of package mount's errors at its line, and returns any others.
func (l *loader) locate(err error) (others error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			others = errors.Join(others, l.locate(err))
		}
		return others
	}
	e, ok := errors.AsType[*mcpconn.MountError](err)
	if !ok {
		return err
	}
	s := l.servers[e.Index]
	v := s.entry.get(e.Field)
	switch entry := s.entry; {
	case e.Field == "headers" && e.Name == "Authorization" && entry.get("authorization").present():
		v = entry.get("authorization")
	case e.Field == "hidden_tools":
		v = cmp.Or(entry.byKey["excludeTools"], entry.get("disabledTools"))
		if i := slices.IndexFunc(l.graderTools, func(t serverTool) bool { return t.label == e.Label && t.name == e.Name }); i >= 0 {
			v = l.graderTools[i].from
		}
	}
	cause := l.conceal.Replace(e.Err.Error())
	if e.Field == "require_approval" && l.AskOnTerminal && strings.Contains(cause, "nobody to ask") {
		cause += ": run gymd on a terminal, or say never"
	}
	v.line = v.lineOf(e.Name)
	s.failAt(v, cause)
	return nil
}

// A serverTool is a server's tool that the reward calls.
type serverTool struct {
	from        value
	label, name string // the server's own name
}

// readServerTool reads LABEL__TOOL. With one server, TOOL will do.
func (p *parser) readServerTool(v value) serverTool {
	text, t := v.text(), serverTool{from: v}
	for _, s := range p.servers {
		if name, ok := strings.CutPrefix(text, s.Label+"__"); ok && len(s.Label) > len(t.label) { // a__b wins over a
			t.label, t.name = s.Label, name
		}
	}
	if t.label == "" && len(p.servers) == 1 {
		t.label, t.name = p.servers[0].Label, text
	} else if t.label == "" {
		v.must("LABEL__TOOL, with the label of one of mcp_servers")
	}
	return t
}
