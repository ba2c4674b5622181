package agent

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

// A Model gives the [Policy] of an endpoint. It is safe for concurrent use. Each request
// carries the whole conversation, so the endpoint needs no state.
type Model struct {
	config   Config
	endpoint *modelapi.Endpoint
}

// NewModel checks the config. It sends nothing yet.
func NewModel(c Config) (*Model, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	c.BaseURL = strings.TrimRight(c.BaseURL, "/")
	client := modelapi.NewClient(c.BaseURL, &http.Transport{MaxIdleConnsPerHost: 1024})
	client.Timeout = c.Timeout
	return &Model{c, &modelapi.Endpoint{
		BaseURL: c.BaseURL, Key: c.APIKey, Client: client, Retries: c.Retries, MaxBytes: 16 << 20,
		NoRetry: func(res modelapi.Response) bool {
			// A retry of an unreadable reply would give the policy a second try.
			return res.Unreadable() || res.Status == http.StatusInternalServerError && res.MayRefuseImages()
		},
	}}, nil
}

// Sampling returns the settings that decide what the model writes.
func (m *Model) Sampling() Sampling { return m.config.Sampling }

// Close frees the idle connections.
func (m *Model) Close() { m.endpoint.Client.CloseIdleConnections() }

// members make up a JSON object of a request.
type members = map[string]any

// An object is JSON that is passed on as it came: with unknown members, and with the order within each.
type object map[string]json.RawMessage

func (o object) set(name string, value any) {
	o[name], _ = jsonx.Marshal(value) // only text and decoded JSON come here
}

func (o object) json() []byte {
	data, _ := jsonx.Marshal(o) // its members are JSON
	return data
}

func (o object) text(name string) string { return jsonx.Text(o[name]) }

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
