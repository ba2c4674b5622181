package envfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// This file reads the block mcpServers, by which MCP hosts such as Claude, Cursor and VS Code are told of servers.

var (
	// hostKeys are the keys of an entry that gymd reads, beside its own.
	hostKeys = []string{"args", "cwd", "url", "serverUrl", "httpUrl", "auth", "envFile", "disabled", "enabled", "includeTools", "tools", "excludeTools", "disabledTools"}

	// idleKeys say what gymd detects, or set what only the host has. The unit of a timeout differs between hosts.
	idleKeys = []string{"type", "transport", "transportType", "name", "description", "icon", "version", "gallery", "timeout", "autoApprove", "alwaysAllow", "trust", "keep_alive"}

	// ownKey matches the keys that only an environment file has, and near misses, which must not pass for a host's settings.
	ownKey = regexp.MustCompile(`(?i)^(mcp_servers|tasks?|rewards?|max[-_]?steps|replayable|environment)$`)

	notInLabel = regexp.MustCompile(`[^\w-]+`)
)

// asLabel returns the nearest text that can be a label or an environment's name.
func asLabel(text string) string {
	label := cmp.Or(strings.Trim(notInLabel.ReplaceAllString(text, "_"), "_-"), "server")
	return label[:min(len(label), 64)]
}

func (v value) member(name string) value {
	if v.is(yaml.MappingNode) {
		for _, member := range v.members() {
			if member.name == name {
				return member
			}
		}
	}
	return value{place: v.place, name: name}
}

// isHostConfig tells a host's settings from an environment file that is written in JSON.
func isHostConfig(root value) bool {
	isOwn := func(v value) bool { return ownKey.MatchString(v.name) }
	return isJSON(root.doc.path) && (!root.is(yaml.MappingNode) || !slices.ContainsFunc(root.members(), isOwn))
}

// readHostConfig takes the servers from a host's settings, and leaves the rest alone.
func (p *parser) readHostConfig(root value) {
	f := p.file
	f.spec.Name = asLabel(strings.TrimSuffix(filepath.Base(f.doc.path), filepath.Ext(f.doc.path)))
	if strings.EqualFold(f.spec.Name, "mcp") { // the name of a route
		f.spec.Name = "mcp-servers"
	}
	isEntry := func(v value) bool { return v.member("command").present() || v.member("url").present() }
	block := cmp.Or(slices.DeleteFunc([]value{root.member("mcpServers"), root.member("servers"), root.member("mcp").member("servers")}, func(v value) bool { return !v.present() })...)
	if !block.present() && root.is(yaml.MappingNode) && slices.ContainsFunc(root.members(), isEntry) {
		block = root
	}
	if !block.present() {
		root.failf(`the file names no MCP server: it must look like {"mcpServers": {"NAME": {"command": ...}}}`)
		return
	}
	if p.readHostServers(block, true); f.servers == nil && len(root.doc.problems) == 0 {
		if p.only != "" {
			block.failf("the file has no enabled server named %q", p.only)
		} else {
			block.failf("the file has no enabled server")
		}
	}
}

// readHostServers reads a map from labels to entries. If it is lenient, an unknown key is only logged, as each host has its own.
func (p *parser) readHostServers(block value, lenient bool) {
	p.hostForms = true
	defer func() { p.hostForms = false }()
	for _, v := range block.members() {
		label := asLabel(v.name)
		if p.only != "" && p.only != label && p.only != v.name {
			continue
		}
		o := p.hostEntry(v, lenient)
		if enabled := o.get("enabled"); o.get("disabled").flag() || (enabled.present() && !enabled.flag()) {
			continue
		}
		o.byKey["server_label"] = v.child("the name", v.line, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: label})
		s := p.readEntry(o.inOwnKeys())
		if s.URL != "" {
			o.refuse("goes with command, not with url", "cwd")
		} else if s.Dir = p.workspace(); o.get("cwd").present() {
			if dir := p.expand(o.get("cwd"), true); filepath.IsAbs(dir) || strings.HasPrefix(dir, mount.EpisodeDir) {
				s.Dir = dir
			} else {
				s.Dir = filepath.Join(s.Dir, dir)
			}
		}
		s.HiddenTools = slices.Concat(o.get("excludeTools").texts(), o.get("disabledTools").texts())
		p.servers = append(p.servers, s)
	}
}

func (p *parser) hostEntry(v value, lenient bool) object {
	v.name = fmt.Sprintf("the server %.64q", v.name)
	o := object{value: v, byKey: map[string]value{}}
	known := slices.Concat(hostKeys, slices.DeleteFunc(slices.Clone(serverKeys), func(key string) bool { return key == "server_label" }))
	for _, member := range v.members() {
		similar := slices.IndexFunc(known, func(key string) bool { return taskrow.HasName([]string{key}, member.name) })
		switch {
		case slices.Contains(idleKeys, member.name):
		case slices.Contains(known, member.name):
			o.byKey[member.name] = member
		case similar >= 0:
			member.failf("unknown key %.60q in %s: write %s", member.name, v.name, known[similar])
		case lenient:
			p.warnings = append(p.warnings, member.errorf("the key %.60q of %s means nothing to gymd", member.name, v.name))
		default:
			member.failf("unknown key %.60q in %s: use %s", member.name, v.name, joinOr(known))
		}
	}
	return o.withoutNulls()
}

// inOwnKeys returns a host's entry with the keys of an entry of mcp_servers.
func (o object) inOwnKeys() object {
	rename := func(own string, others ...string) {
		for _, key := range others {
			if v := o.get(key); v.present() && o.get(own).present() {
				v.failf("%s and %s don't go together", o.get(own).name, key)
			} else if v.present() {
				o.byKey[own] = v
			}
		}
	}
	for _, key := range []string{"env", "headers", "args"} { // an empty one is often left in an entry of the other kind
		if v := o.get(key); v.present() && !v.is(yaml.ScalarNode) && len(v.node.Content) == 0 {
			delete(o.byKey, key)
		}
	}
	if tools := o.get("tools"); tools.present() && (tools.node.Value == "*" || slices.Contains(tools.texts(), "*")) {
		delete(o.byKey, "tools")
	}
	if auth := o.get("auth"); auth.present() && (auth.node.Value == "oauth" || !auth.is(yaml.ScalarNode)) {
		auth.failf("gymd has no OAuth: give a token as auth, or in headers")
	}
	o.refuse(`is not read: put each variable in env, as "NAME": "${NAME}"`, "envFile")
	rename("server_url", "url", "serverUrl", "httpUrl")
	rename("authorization", "auth")
	rename("allowed_tools", "includeTools", "tools")

	command, args := o.get("command"), o.get("args")
	if !command.is(yaml.ScalarNode) {
		o.refuse("goes with a command that is the name of a program", "args")
		return o
	}
	words := []*yaml.Node{command.node}
	if text := command.text(); !args.present() && strings.Contains(text, " ") && !strings.ContainsAny(text, `"'`) && !isFile(text) {
		words = nil // some hosts take a whole command line
		for word := range strings.FieldsSeq(text) {
			words = append(words, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: word, Line: command.line})
		}
	}
	for _, arg := range args.items() {
		words = append(words, arg.node)
	}
	o.byKey["command"] = o.child("command", command.line, &yaml.Node{Kind: yaml.SequenceNode, Content: words})
	return o
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// workspace returns the folder in which a host would run the file's commands.
func (p *parser) workspace() string {
	dir, _ := filepath.Abs(filepath.Dir(p.doc.path)) // if it fails, so did reading the file
	if isJSON(p.doc.path) && slices.Contains([]string{".vscode", ".cursor", ".gemini", ".roo"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// Servers returns the servers of an environment file or an mcpServers file, and starts none.
// If only is not empty, it returns the one of that label.
func Servers(path, only string) (servers []mount.Server, _ error) {
	f, err := parseFile(path, only)
	if err != nil {
		return nil, err
	}
	for _, s := range f.servers {
		if only == "" || s.Label == asLabel(only) || s.Label == only {
			servers = append(servers, s.Server)
		}
	}
	if servers == nil {
		return nil, errors.New(path + " has no such MCP server")
	}
	return servers, nil
}
