package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/trainer"
)

func (s *Server) serveHealth(_ session.Caller, w http.ResponseWriter, _ *http.Request) {
	if s.sessions.Draining() {
		httpx.WriteValue(w, http.StatusServiceUnavailable, httpx.Object{"status": "draining"})
		return
	}
	httpx.WriteValue(w, http.StatusOK, httpx.Object{"status": "healthy"})
}

func serveSchema(c session.Caller, w http.ResponseWriter, _ *http.Request) {
	httpx.WriteValue(w, http.StatusOK, c.Env.Kind.Schemas())
}

func serveMetadata(c session.Caller, w http.ResponseWriter, _ *http.Request) {
	orNull := func(s string) *string { return httpx.NullUnless(s != "", s) }
	spec := c.Env.Spec
	httpx.WriteValue(w, http.StatusOK, httpx.Object{
		"name":              cmp.Or(driver.Reveal(c.Env.Kind).Title, spec.Name),
		"description":       cmp.Or(spec.Description, spec.Name+" environment"),
		"readme_content":    orNull(spec.Readme),
		"version":           orNull(spec.Version),
		"author":            orNull(spec.Author),
		"documentation_url": orNull(spec.DocumentationURL),
	})
}

// protocolVersion is the version of OpenEnv's HTTP API, which openenv validate reads from info.version.
const protocolVersion = "1.0.0"

func (s *Server) serveOpenAPI(c session.Caller, w http.ResponseWriter, _ *http.Request) {
	paths := httpx.Object{}
	for _, rt := range s.routes() {
		item := httpx.Object{}
		for _, method := range rt.methods {
			item[strings.ToLower(method)] = describeOperation(c, rt, method)
		}
		paths[strings.Replace(rt.path, "...}", "}", 1)] = item
	}
	httpx.WriteValue(w, http.StatusOK, httpx.Object{
		"openapi": "3.1.0",
		"info":    httpx.Object{"title": "gymd: " + c.Env.Spec.Name, "version": protocolVersion},
		"paths":   paths,
		"x-gymd": httpx.Object{ // what a client would otherwise have to learn from errors
			"store": s.store != nil, "code_mode": s.config.CodeMode, "tasks": c.Env.Spec.Tasks != nil,
		},
	})
}

func describeOperation(c session.Caller, rt route, method string) httpx.Object {
	text := httpx.Object{"type": "string"}
	op := httpx.Object{"summary": rt.summary, "responses": httpx.Object{"default": httpx.Object{"description": "A result, or an error with a detail member."}}}
	if _, rest, ok := strings.Cut(rt.path, "{"); ok {
		op["parameters"] = []httpx.Object{{"name": rest[:strings.IndexAny(rest, ".}")], "in": "path", "required": true, "schema": text}}
	}
	body := httpx.Object{"type": "object"}
	timeout := httpx.Object{"type": "number", "exclusiveMinimum": 0}
	seq := httpx.Object{"type": "integer", "minimum": 1}
	switch rt.path {
	case "/reset":
		body["properties"] = httpx.Object{"seed": httpx.Object{"type": "integer", "minimum": 0}, "episode_id": text, "session_id": text, "timeout_s": timeout, "seq": seq}
	case "/step":
		action := *c.Env.Kind.Schemas().Action
		if action.Defs != nil {
			action.ID = "urn:gymd:action" // so that its references start from it, and not from the document
		}
		var forms any = &action
		if call := action.Defs["CallToolAction"]; call != nil {
			forms = httpx.Object{"anyOf": []any{call, &action}}
		}
		body["properties"] = httpx.Object{"action": forms, "session_id": text, "timeout_s": timeout, "seq": seq}
		body["required"] = []string{"action"}
	case "/sessions":
		describeQuery[trainer.SessionsQuery](op)
	case "/episodes":
		describeQuery[trainer.EpisodesQuery](op)
	case "/episodes/overview":
		describeQuery[trainer.OverviewQuery](op)
	case "/episodes/tasks":
		describeQuery[trainer.GroupsQuery](op)
	case "/episodes/{id}":
		describeQuery[trainer.EntriesQuery](op)
	case "/episodes/{id}/fork":
		fork := schema.MustDecoder[trainer.EpisodeForkRequest]().Schema
		body["properties"], body["required"] = fork.Properties, fork.Required
	}
	if rt.path == "/reset" || rt.path == "/step" || rt.path == "/state" {
		op["parameters"] = []httpx.Object{{"name": httpx.SessionHeader, "in": "header", "schema": text}, {"name": "session_id", "in": "query", "schema": text}}
	}
	if method == http.MethodPost {
		op["requestBody"] = httpx.Object{"content": httpx.Object{"application/json": httpx.Object{"schema": body}}}
	}
	return op
}

// describeQuery adds the fields of Q to an operation's parameters.
func describeQuery[Q any](op httpx.Object) {
	parameters, _ := op["parameters"].([]httpx.Object)
	fields := schema.MustDecoder[Q]().Schema.Properties
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parameters = append(parameters, httpx.Object{"name": name, "in": "query", "schema": fields[name]})
	}
	op["parameters"] = parameters
}
