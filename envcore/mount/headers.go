package mount

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/mcpconn"
)

const episodeHeader = "X-Session-Id"

var (
	headerForm = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

	// ownHeaders belong to one hop of HTTP, to MCP's transports, or to gymd.
	ownHeaders = regexp.MustCompile(`^((Mcp|Sec|Proxy|Content)-.*|Accept|Accept-Encoding|Connection|Expect|Host|Keep-Alive|` +
		`Last-Event-Id|Te|Trailer|Transfer-Encoding|Upgrade|` + episodeHeader + `)$`)
)

func (s *mounted) checkHeaders() (errs []error) {
	checkName := func(field, name string) {
		if !headerForm.MatchString(name) {
			errs = append(errs, s.errorf(field, name, "%q is not a header's name", name))
		} else if ownHeaders.MatchString(name) {
			errs = append(errs, s.errorf(field, name, "%s belongs to the connection, and gymd sets it", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		checkName("headers", name)
		if strings.ContainsFunc(strings.Join(s.Headers[name], ""), func(r rune) bool { return (r < ' ' && r != '\t') || r == 0x7f }) {
			errs = append(errs, s.errorf("headers", name, "the value of %s has a line break or another control character", name))
		}
	}
	for _, name := range s.ForwardHeaders {
		checkName("forward_headers", name)
	}
	return errs
}

// withEpisode has the requests for ctx carry an episode's id, and those of the given headers that are to be forwarded.
func (s *Server) withEpisode(ctx context.Context, from http.Header, id string) context.Context {
	if s.URL == "" {
		return ctx
	}
	picked := http.Header{episodeHeader: {id}}
	for _, name := range s.ForwardHeaders {
		if values := from[name]; len(values) > 0 {
			picked[name] = values
		}
	}
	return mcpconn.WithHeader(ctx, picked)
}
