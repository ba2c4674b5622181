package mcpregistry

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An entry is one way to mount a server: a command, or a URL.
type entry struct {
	label   string
	command []string
	env     []setting
	url     string
	headers []setting

	needs    []setting // each variable that the user must set, with its description
	optional []string  // the inputs that were left out
	switches []string  // flags that may need a value, though their listing shows none
	err      error     // why it can't be mounted
}

type setting struct{ name, value string }

var (
	envName    = regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`)
	headerName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,127}$`)

	// transportHeader matches what some listings spell out, and a mount sets itself.
	transportHeader = regexp.MustCompile(`(?i)^(accept$|content-|mcp-)`)
)

func (e *entry) failf(format string, args ...any) {
	e.err = cmp.Or(e.err, fmt.Errorf(format, args...))
}

func packageEntry(label string, p pkg) *entry {
	e := &entry{label: label}
	runtime, pinned, err := p.launcher()
	if err == nil && p.Transport.Type != "stdio" {
		err = errors.New("it doesn't use stdio, so start it yourself and give its server_url")
	}
	if err != nil {
		return &entry{err: err}
	}
	e.env = e.settings(p.Environment, envName, e.sameName)

	e.command = e.commandLine(p, runtime, pinned)
	return e
}

func remoteEntry(label string, remote transport) *entry {
	e := &entry{label: label}
	if remote.Type != "streamable-http" && remote.Type != "sse" {
		e.failf("gymd doesn't know its transport")
	}
	e.url, _ = e.fill(input{Value: remote.URL, IsRequired: true, Variables: remote.Variables}, "")
	sample := reference.ReplaceAllString(e.url, "1")
	if u, err := url.Parse(sample); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		e.failf("its URL is not an http or https one")
	}
	headers := slices.DeleteFunc(slices.Clone(remote.Headers), func(in input) bool { return transportHeader.MatchString(in.Name) })
	e.headers = e.settings(headers, headerName, e.ownName)
	for _, header := range e.headers {
		if strings.ContainsFunc(header.value, unicode.IsControl) {
			e.failf("the header %s has a control character", header.name)
		}
	}
	return e
}

func (e *entry) settings(inputs []input, valid *regexp.Regexp, variable func(name string) string) (settings []setting) {
	seen := map[string]bool{}
	for _, in := range inputs {
		value, ok := e.fill(in, variable(in.Name))
		switch {
		case !ok:
			e.optional = append(e.optional, in.Name)
		case !valid.MatchString(in.Name):
			e.failf("%.60q can't be the name of a variable or a header", in.Name)
		case seen[strings.ToLower(in.Name)]:
			e.failf("it sets %s twice", in.Name)
		default:
			seen[strings.ToLower(in.Name)] = true
			settings = append(settings, setting{in.Name, value})
		}
	}
	return settings
}
