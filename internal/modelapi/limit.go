package modelapi

import (
	"context"
	"maps"
	"regexp"
)

// The routes of the two APIs.
const (
	Chat      = "chat/completions"
	Responses = "responses"
)

var (
	namesOldLimit = regexp.MustCompile(`max_tokens`)

	// An error about the value of max_tokens is none of these: the endpoint might ignore the other name, and set no limit.
	refusesLimitName = regexp.MustCompile(`(?i)max_completion_tokens|(unsupported|unknown) .{0,30}max_tokens|max_tokens.{0,10} not supported`)
)

// Generate posts a request with a limit on the reply's tokens, unless that is zero. The request's own members win.
//
// Chat Completions has two names for the limit. Ollama reads only the old one and ignores the new one, while OpenAI
// refuses the two together. So both are sent, until the endpoint refuses one and then takes the other alone.
func (e *Endpoint) Generate(ctx context.Context, route string, request map[string]any, limit int) (Response, error) {
	post := func(names ...string) (Response, error) {
		limited := map[string]any{}
		for _, name := range names {
			limited[name] = limit
		}
		maps.Copy(limited, request)
		return e.Post(ctx, route, limited)
	}
	if limit == 0 {
		return post()
	} else if route == Responses {
		return post("max_output_tokens")
	} else if name := e.limitName.Load(); name != nil {
		return post(*name)
	}
	res, err := post("max_tokens", "max_completion_tokens")
	if err != nil || !res.blamesRequest() || !res.says(refusesLimitName) || res.ContextFull() || res.Unreadable() {
		return res, err
	}
	name := "max_tokens"
	if res.says(namesOldLimit) {
		name = "max_completion_tokens"
	}
	if res, err = post(name); err == nil && res.OK() {
		e.limitName.Store(&name)
	}
	return res, err
}
