// Package agenttest is a scripted model behind the Chat Completions and Responses APIs. Like
// real endpoints it keeps no state, and refuses a history that is malformed or has an unanswered call.
package agenttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Each reply reports these token counts.
const (
	InputTokens     = 100
	OutputTokens    = 10
	ReasoningTokens = 3
)

// A Call is a function call, as a model writes it. With no ID the reply has none.
type Call struct{ ID, Name, Arguments string }

// A Reply is what the script answers.
type Reply struct {
	Text, Reasoning string
	Calls           []Call
	CutOff          bool // at the limit of tokens
	InputTokens     int  // reported in place of the constant

	// Status, if it is set, sends Text as the whole body.
	Status int
}

// A Script decides a reply. It is called concurrently.
type Script func(Request) Reply

// Replies is a script that gives each round of a conversation its reply, and then repeats the last.
func Replies(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.Round, len(replies)-1)] }
}

// Calling is a reply with one call.
func Calling(name, arguments string) Reply { return Reply{Calls: []Call{{"", name, arguments}}} }

// An Endpoint is a running script.
type Endpoint struct {
	URL string // the base URL

	mu       sync.Mutex
	requests []Request
}

// Serve runs a script on loopback until the test ends. A request that is refused fails the test.
func Serve(t testing.TB, script Script) *Endpoint {
	e := new(Endpoint)
	handle := func(write func(Reply) object) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil {
				return // the client has left
			}
			req, err := readRequest(body)
			if err != nil {
				t.Errorf("the endpoint refused a request: %v\n%s", err, body)
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			req.Header, req.Gone = r.Header, r.Context().Done()
			e.mu.Lock()
			e.requests = append(e.requests, req)
			e.mu.Unlock()

			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After-Ms", "1")
			if reply := script(req); reply.Status != 0 {
				w.WriteHeader(reply.Status)
				_, _ = io.WriteString(w, reply.Text)
			} else {
				_ = json.NewEncoder(w).Encode(write(reply))
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", handle(chatCompletion))
	mux.Handle("POST /v1/responses", handle(response))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	e.URL = server.URL + "/v1"
	return e
}

// Requests returns those that have come so far.
func (e *Endpoint) Requests() []Request {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

type object = map[string]any

func chatCompletion(r Reply) object {
	message, finish := object{"role": "assistant", "content": nil, "refusal": nil}, "stop"
	if r.Text != "" {
		message["content"] = r.Text
	}
	if r.Reasoning != "" {
		message["reasoning_content"] = r.Reasoning
	}
	var calls []object
	for _, c := range r.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
		finish = "tool_calls"
	}
	if message["tool_calls"] = calls; r.CutOff {
		finish = "length"
	}
	return object{
		"object": "chat.completion", "model": "scripted",
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage": object{
			"prompt_tokens": cmp.Or(r.InputTokens, InputTokens), "completion_tokens": OutputTokens,
			"completion_tokens_details": object{"reasoning_tokens": ReasoningTokens},
		},
	}
}

func response(r Reply) object {
	output := []object{}
	if r.Reasoning != "" {
		output = append(output, object{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": r.Reasoning})
	}
	if r.Text != "" {
		output = append(output, object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{{"type": "output_text", "text": r.Text}}})
	}
	for i, c := range r.Calls {
		output = append(output, object{"type": "function_call", "id": fmt.Sprint("fc_", i), "call_id": c.ID, "name": c.Name, "arguments": c.Arguments})
	}
	body := object{
		"object": "response", "model": "scripted", "status": "completed", "output": output,
		"usage": object{
			"input_tokens": cmp.Or(r.InputTokens, InputTokens), "output_tokens": OutputTokens,
			"output_tokens_details": object{"reasoning_tokens": ReasoningTokens},
		},
	}
	if r.CutOff {
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return body
}
