package mcpregistry

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/driver"
)

// maxLabelLen leaves room for a tool's own name within the 64 characters that model APIs allow.
const maxLabelLen = 24

// YAML returns the mcp_servers key of an environment file, with an entry for each package and
// remote that gymd can mount, and a comment for each that it can't. It is safe to print.
func (r *Results) YAML() string {
	w := &yamlWriter{labels: map[string]bool{}}
	w.WriteString("mcp_servers:")
	for _, l := range r.listings {
		w.WriteString("\n")
		w.listing(l)
	}
	return w.String()
}

// A yamlWriter writes YAML itself, since a YAML library leaves characters such as those that
// reverse the direction of text unescaped, and so would let a command look like another.
type yamlWriter struct {
	strings.Builder
	labels map[string]bool
}

func (w *yamlWriter) listing(l listing) {
	s, status := l.Server, ""
	if l.Meta.Official.Status == "deprecated" {
		status = " (deprecated)"
	}
	w.comment("  ", "%s %s%s", s.Name, s.Version, status)
	if s.Repository.URL != "" {
		w.comment("  ", "Source: %s", s.Repository.URL)
	}
	for _, p := range s.Packages {
		w.entry(s, packageEntry(w.freeLabel(s.Name), p), "the "+p.RegistryType+" package "+p.Identifier)
	}
	for _, remote := range s.Remotes {
		w.entry(s, remoteEntry(w.freeLabel(s.Name), remote), "the remote "+remote.URL)
	}
	if len(s.Packages)+len(s.Remotes) == 0 {
		w.comment("  ", "It lists no package and no remote.")
	}
}

func (w *yamlWriter) entry(s server, e *entry, what string) {
	if e.err != nil {
		w.comment("  ", "Left out %.200s: %v.", what, e.err)
		return
	}
	w.labels[e.label] = true
	fmt.Fprintf(w, "  - server_label: %s\n", scalar(e.label))
	if description := strings.Join(strings.Fields(s.Description), " "); description != "" {
		fmt.Fprintf(w, "    server_description: %s\n", scalar(description))
	}
	if e.command == nil {
		fmt.Fprintf(w, "    server_url: %s\n", scalar(e.url))
	} else {
		var words []string
		for _, arg := range e.command {
			words = append(words, strconv.Quote(arg))
		}
		fmt.Fprintf(w, "    command: [%s]\n", strings.Join(words, ", "))
	}
	w.settings("env", e.env)
	w.settings("headers", e.headers)
	for _, need := range e.needs {
		w.comment("    ", "%s", strings.TrimSuffix("Set "+need.name+": "+strings.TrimSpace(need.value), ": "))
	}
	if e.switches != nil {
		w.comment("    ", "Listed with no value, so add one if it needs one: %s", strings.Join(e.switches, ", "))
	}
	if e.optional != nil {
		w.comment("    ", "Optional: %s", strings.Join(e.optional, ", "))
	}
}

func (w *yamlWriter) settings(key string, settings []setting) {
	if settings != nil {
		fmt.Fprintf(w, "    %s:\n", key)
	}
	for _, s := range settings {
		fmt.Fprintf(w, "      %s: %s\n", scalar(s.name), scalar(s.value))
	}
}

func (w *yamlWriter) comment(indent, format string, args ...any) {
	fmt.Fprintf(w, "%s# %.400s\n", indent, terminal.Line(fmt.Sprintf(format, args...)))
}

var (
	plain   = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	keyword = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// scalar quotes all but simple words. Each escape that Go writes for valid UTF-8 means the same in YAML.
func scalar(text string) string {
	if plain.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// freeLabel shortens a name such as com.example/weather-mcp to weather, and com.example/mcp to example.
func (w *yamlWriter) freeLabel(name string) string {
	namespace, own, _ := strings.Cut(strings.ToLower(name), "/")
	words := slices.DeleteFunc(word.FindAllString(own, -1), func(s string) bool { return s == "mcp" || s == "server" })
	if len(words) == 0 {
		words = word.FindAllString(namespace[strings.LastIndex(namespace, ".")+1:], -1)
	}
	stem := strings.Join(words, "_")
	if !plain.MatchString(stem) || slices.Contains(driver.BuiltinLabels, stem) {
		stem = "mcp_" + stem
	}
	stem = strings.TrimSuffix(stem[:min(len(stem), maxLabelLen)], "_")
	label := stem
	for n := 2; w.labels[label]; n++ {
		label = stem + "_" + strconv.Itoa(n)
	}
	return label
}
