package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

// A Model is the [Policy] behind an endpoint. It is safe for concurrent use. Each request
// carries the whole conversation, so the endpoint needs no state.
type Model struct {
	config   Config
	endpoint modelapi.Endpoint
}

// NewModel checks the config. It sends nothing yet.
func NewModel(c Config) (*Model, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	c.BaseURL = strings.TrimRight(c.BaseURL, "/")
	client := modelapi.NewClient(c.BaseURL, &http.Transport{MaxIdleConnsPerHost: 1024})
	client.Timeout = c.Timeout
	return &Model{c, modelapi.Endpoint{
		BaseURL: c.BaseURL, Key: c.APIKey, Client: client, Retries: c.Retries, MaxBytes: 16 << 20,
		NoRetry: unreadable, // a retry would give the policy a second try
	}}, nil
}

// Sampling returns the settings that decide what the model writes.
func (m *Model) Sampling() Sampling { return m.config.Sampling }

// Close frees the idle connections.
func (m *Model) Close() { m.endpoint.Client.CloseIdleConnections() }

// Start opens a conversation in the config's API.
func (m *Model) Start(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation {
	if m.config.API == Responses {
		return m.startResponses(system, prompt, tools)
	}
	return m.startChat(system, prompt, tools)
}

// members make up a JSON object of a request.
type members = map[string]any

// A conversation is what the two APIs have in common.
type conversation struct {
	model          *Model
	request        members // all but the history and the tools
	history, tools []any
	ids            callIDs
}

// newConversation takes the API's name for the limit of tokens.
func (m *Model) newConversation(prompt []envcore.Message, limitName string) conversation {
	c := conversation{model: m, request: members{"model": m.config.Model}, ids: callIDs{}}
	if m.config.Temperature != nil {
		c.request["temperature"] = *m.config.Temperature
	}
	if m.config.MaxTokens > 0 {
		c.request[limitName] = m.config.MaxTokens
	}
	for _, turn := range prompt {
		c.history = append(c.history, members{"role": turn.Role, "content": turn.Content})
	}
	return c
}

// post sends the conversation, with the history under the API's name for it. Any status but 200 is an error.
func (c *conversation) post(ctx context.Context, route, historyName string) (modelapi.Response, error) {
	for name, list := range map[string][]any{historyName: c.history, "tools": c.tools} {
		if list != nil { // some endpoints refuse an empty list
			c.request[name] = list
		}
	}
	maps.Copy(c.request, c.model.config.Extra)
	res, err := c.model.endpoint.Post(ctx, route, c.request)
	return res, c.model.failure(res, err)
}

// newRound reads a response's model and usage. It takes the API's names for the two counts of tokens.
func newRound(response gjson.Result, input, output string) Round {
	count := func(path string) int64 { return response.Get("usage." + path).Int() }
	return Round{model: response.Get("model").String(), Usage: Usage{count(input), count(output), count(output + "_details.reasoning_tokens")}}
}

// An object is JSON that is passed on as it came: with unknown members, and with the order within each.
type object map[string]json.RawMessage

func (o object) set(name string, value any) {
	o[name], _ = jsonx.Marshal(value) // only text and decoded JSON come here
}

func (o object) text(name string) string { return jsonx.Text(o[name]) }

// function describes a tool. OpenAI refuses parameters that lack a type or properties.
func function(tool envcore.ToolInfo) members {
	parameters := object{}
	if jsonx.Kind(tool.InputSchema) == '{' {
		_ = jsonx.Unmarshal(tool.InputSchema, &parameters) // it was decoded once before
	}
	for name, empty := range (object{"type": []byte(`"object"`), "properties": []byte("{}")}) {
		if jsonx.Absent(parameters[name]) {
			parameters[name] = empty
		}
	}
	return members{"name": tool.Name, "description": tool.Description, "parameters": parameters}
}

// callIDs are those of one conversation.
type callIDs map[string]bool

// read returns the call that f describes, under an id of its own. It leaves f fit for the history:
// endpoints refuse one with a malformed name or arguments, which would make a fault of the policy's mistake.
func (seen callIDs) read(id string, f object) Call {
	for n := len(seen); id == "" || seen[id]; n++ {
		id = fmt.Sprintf("call%05d", n) // Mistral's templates take only nine letters or digits
	}
	seen[id] = true
	call := Call{ID: id, Tool: f.text("name"), Arguments: f.text("arguments")}
	arguments, ok := asObject(call.Arguments)
	if !ok {
		arguments = fmt.Appendf(nil, `{"malformed_arguments":%s}`, jsonx.AppendString(nil, call.Arguments))
	}
	f.set("name", functionName(call.Tool))
	f.set("arguments", string(arguments))
	return call
}
