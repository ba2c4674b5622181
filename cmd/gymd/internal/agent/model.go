package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

// A Model is the [Policy] behind an endpoint. It is safe for concurrent use. Each request
// carries the whole conversation, so the endpoint needs no state.
type Model struct {
	config    Config
	http      *http.Client
	chat      openai.ChatCompletionService
	responses responses.ResponseService
}

// NewModel checks the config. It sends nothing yet.
func NewModel(c Config) (*Model, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	c.BaseURL = strings.TrimRight(c.BaseURL, "/")
	client := modelapi.NewClient(c.BaseURL, &http.Transport{MaxIdleConnsPerHost: 1024})
	client.Timeout = c.Timeout
	opts := []option.RequestOption{option.WithBaseURL(c.BaseURL), option.WithAPIKey(c.APIKey), option.WithHTTPClient(client), option.WithMaxRetries(c.Retries)}
	for _, name := range slices.Sorted(maps.Keys(c.Extra)) {
		opts = append(opts, option.WithJSONSet(name, c.Extra[name]))
	}
	// Not openai.NewClient, which would add the keys and headers in the process's environment.
	return &Model{c, client, openai.NewChatCompletionService(opts...), responses.NewResponseService(opts...)}, nil
}

// Sampling returns the settings that decide what the model writes.
func (m *Model) Sampling() Sampling { return m.config.Sampling }

// Close frees the idle connections.
func (m *Model) Close() { m.http.CloseIdleConnections() }

// Start opens a conversation in the config's API.
func (m *Model) Start(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation {
	if m.config.API == Responses {
		return m.startResponses(system, prompt, tools)
	}
	return m.startChat(system, prompt, tools)
}

func (m *Model) limits() (temperature param.Opt[float64], maxTokens param.Opt[int64]) {
	if m.config.Temperature != nil {
		temperature = openai.Float(*m.config.Temperature)
	}
	if m.config.MaxTokens > 0 {
		maxTokens = openai.Int(int64(m.config.MaxTokens))
	}
	return temperature, maxTokens
}

// An object keeps the members that the SDK's types would drop, and the order within them.
type object map[string]json.RawMessage

func (o object) set(name string, value any) {
	o[name], _ = jsonx.Marshal(value) // only text and decoded JSON come here
}

func (o object) text(name string) string { return jsonx.Text(o[name]) }

func asParam[T param.ParamStruct, P param.InferPtr[T]](o object) T {
	data, _ := jsonx.Marshal(o) // only text and decoded JSON come here
	return param.Override[T, P](json.RawMessage(data))
}

// message has the same form in both APIs.
func message(m envcore.Message) object {
	o := object{}
	o.set("role", m.Role)
	o.set("content", m.Content)
	return o
}

// function describes a tool. OpenAI refuses parameters that lack a type or properties.
func function(tool envcore.ToolInfo) object {
	parameters := object{}
	if jsonx.Kind(tool.InputSchema) == '{' {
		_ = jsonx.Unmarshal(tool.InputSchema, &parameters) // it was decoded once before
	}
	for name, empty := range (object{"type": []byte(`"object"`), "properties": []byte("{}")}) {
		if jsonx.Absent(parameters[name]) {
			parameters[name] = empty
		}
	}
	f := object{}
	f.set("name", tool.Name)
	f.set("description", tool.Description)
	f.set("parameters", parameters)
	return f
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
