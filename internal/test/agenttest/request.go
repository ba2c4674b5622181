package agenttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// A Request is a conversation so far, in either API.
type Request struct {
	System, Prompt string
	Turns          []string // the messages with text, as "role: text", after System
	Tools          []string // the functions' names
	Outputs        []string // of all calls, in order
	Reasoning      []string // that was passed back
	Images         []string // their URLs, in order
	Round          int      // how many replies the history holds

	Body   string
	Header http.Header
	Gone   <-chan struct{} // closed when the client leaves
}

type function struct {
	Name, Arguments string
	Parameters      struct {
		Type       string
		Properties map[string]any
	}
}

// An item is a message of one API, or an input item of the other.
type item struct {
	Type, Role, Output string
	Content            json.RawMessage
	function
	CallID           string `json:"call_id"`
	ToolCallID       string `json:"tool_call_id"`
	ReasoningContent string `json:"reasoning_content"`
	EncryptedContent string `json:"encrypted_content"`
	ToolCalls        []struct {
		ID       string
		Function function
	} `json:"tool_calls"`
}

var functionName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func readRequest(body []byte) (Request, error) {
	var sent struct {
		Instructions    string
		Messages, Input []item
		Store           *bool
		Previous        string `json:"previous_response_id"`
		Tools           []struct {
			function
			Function *function
		}
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return Request{}, err
	}
	if sent.Previous != "" || (sent.Input != nil && (sent.Store == nil || *sent.Store)) {
		return Request{}, errors.New("this endpoint stores nothing")
	}
	h := history{Request: Request{System: sent.Instructions, Body: string(body)}}
	for _, tool := range sent.Tools {
		f := cmp.Or(tool.Function, &tool.function)
		if !functionName.MatchString(f.Name) || slices.Contains(h.Tools, f.Name) || f.Parameters.Type != "object" || f.Parameters.Properties == nil {
			return Request{}, fmt.Errorf("bad function %q", f.Name)
		}
		h.Tools = append(h.Tools, f.Name)
	}
	for _, it := range slices.Concat(sent.Messages, sent.Input) {
		if err := h.add(it); err != nil {
			return Request{}, err
		}
	}
	if len(h.unanswered) > 0 {
		return Request{}, fmt.Errorf("the calls %q have no output", h.unanswered)
	}
	return h.Request, nil
}

type history struct {
	Request
	ids, unanswered []string
}

func (h *history) add(it item) error {
	var text string
	var parts []struct {
		ImageURL any `json:"image_url"`
	}
	if json.Unmarshal(it.Content, &text) != nil && it.Role == "user" {
		if err := json.Unmarshal(it.Content, &parts); err != nil || len(h.unanswered) > 0 {
			return errors.New("a user's message is malformed, or comes before a call's output")
		}
		for _, part := range parts {
			if inChat, ok := part.ImageURL.(object); ok {
				part.ImageURL = inChat["url"]
			}
			if url, ok := part.ImageURL.(string); ok {
				h.Images = append(h.Images, url)
			}
		}
		return nil
	}
	if reasoning := cmp.Or(it.ReasoningContent, it.EncryptedContent); reasoning != "" {
		h.Reasoning = append(h.Reasoning, reasoning)
	}
	if text != "" && it.Role != "system" {
		h.Turns = append(h.Turns, it.Role+": "+text)
	}
	switch {
	case it.Role == "system":
		h.System = text
	case it.Role == "user":
		h.Prompt = text
	case it.Type == "function_call":
		return h.call(it.CallID, it.function)
	case it.Role == "tool" || it.Type == "function_call_output":
		id := cmp.Or(it.CallID, it.ToolCallID)
		if len(h.unanswered) == 0 || h.unanswered[0] != id {
			return fmt.Errorf("no call %q awaits an output", id)
		}
		h.Outputs, h.unanswered = append(h.Outputs, cmp.Or(it.Output, text)), h.unanswered[1:]
		if len(h.unanswered) == 0 {
			h.Round++
		}
	}
	for _, c := range it.ToolCalls {
		if err := h.call(c.ID, c.Function); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) call(id string, f function) error {
	var arguments map[string]json.RawMessage
	if id == "" || slices.Contains(h.ids, id) || !functionName.MatchString(f.Name) || json.Unmarshal([]byte(f.Arguments), &arguments) != nil || arguments == nil {
		return fmt.Errorf("bad call %q of %q with %q", id, f.Name, f.Arguments)
	}
	h.ids, h.unanswered = append(h.ids, id), append(h.unanswered, id)
	return nil
}
