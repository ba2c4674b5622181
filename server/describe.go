package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/schema"
)

type object = map[string]any

func (c caller) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if c.sessions.draining.Load() {
		writeValue(w, http.StatusServiceUnavailable, object{"status": "draining"})
		return
	}
	writeValue(w, http.StatusOK, object{"status": "healthy"})
}

func (c caller) serveSchema(w http.ResponseWriter, _ *http.Request) {
	writeValue(w, http.StatusOK, c.kind.Schemas())
}

func (c caller) serveMetadata(w http.ResponseWriter, _ *http.Request) {
	orNull := func(s string) any {
		if s == "" {
			return nil
		}
		return s
	}
	spec := c.kind.Spec()
	writeValue(w, http.StatusOK, object{
		"name":              spec.Name,
		"description":       cmp.Or(spec.Description, spec.Name+" environment"),
		"readme_content":    orNull(spec.Readme),
		"version":           orNull(spec.Version),
		"author":            orNull(spec.Author),
		"documentation_url": orNull(spec.DocumentationURL),
	})
}

// protocolVersion is the version of OpenEnv's HTTP API, which openenv validate reads from info.version.
const protocolVersion = "1.0.0"

func (c caller) serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	paths := object{}
	for _, rt := range routes() {
		item := object{}
		for _, method := range rt.methods {
			item[strings.ToLower(method)] = c.describeOperation(rt, method)
		}
		paths[strings.Replace(rt.path, "...}", "}", 1)] = item
	}
	writeValue(w, http.StatusOK, object{
		"openapi": "3.1.0",
		"info":    object{"title": "gymd: " + c.kind.Name(), "version": protocolVersion},
		"paths":   paths,
		"x-gymd": object{ // what a client would otherwise have to learn from errors
			"store": c.store != nil, "code_mode": c.config.CodeMode, "tasks": c.kind.Spec().Tasks != nil,
		},
	})
}

func (c caller) describeOperation(rt route, method string) object {
	text := object{"type": "string"}
	op := object{"summary": rt.summary, "responses": object{"default": object{"description": "A result, or an error with a detail member."}}}
	if _, rest, ok := strings.Cut(rt.path, "{"); ok {
		op["parameters"] = []object{{"name": rest[:strings.IndexAny(rest, ".}")], "in": "path", "required": true, "schema": text}}
	}
	body := object{"type": "object"}
	timeout := object{"type": "number", "exclusiveMinimum": 0}
	switch rt.path {
	case "/reset":
		body["properties"] = object{"seed": object{"type": "integer", "minimum": 0}, "episode_id": text, "session_id": text, "timeout_s": timeout}
	case "/step":
		body["properties"] = object{"action": c.kind.Schemas().Action, "session_id": text, "timeout_s": timeout}
		body["required"] = []string{"action"}
	case "/sessions":
		describeQuery[sessionsQuery](op)
	case "/episodes":
		describeQuery[episodesQuery](op)
	case "/episodes/{id}":
		describeQuery[entriesQuery](op)
	case "/episodes/{id}/fork":
		fork := schema.MustDecoder[episodeForkRequest]().Schema
		body["properties"], body["required"] = fork.Properties, fork.Required
	}
	if rt.path == "/reset" || rt.path == "/step" || rt.path == "/state" {
		op["parameters"] = []object{{"name": sessionHeader, "in": "header", "schema": text}, {"name": "session_id", "in": "query", "schema": text}}
	}
	if method == http.MethodPost {
		op["requestBody"] = object{"content": object{"application/json": object{"schema": body}}}
	}
	return op
}

// describeQuery adds the fields of Q to an operation's parameters.
func describeQuery[Q any](op object) {
	parameters, _ := op["parameters"].([]object)
	fields := schema.MustDecoder[Q]().Schema.Properties
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parameters = append(parameters, object{"name": name, "in": "query", "schema": fields[name]})
	}
	op["parameters"] = parameters
}
