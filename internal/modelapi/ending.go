package modelapi

import (
	"strings"

	"github.com/tidwall/gjson"
)

// An Ending is why a model stopped writing.
type Ending int

// Every ending but Unknown is the model's own doing.
const (
	Unknown      Ending = iota // the endpoint failed, or may have
	Finished                   // the reply is whole
	OutOfTokens                // it reached the request's limit
	OutOfContext               // it filled the context
	Filtered                   // the endpoint withheld it
	Repeating                  // the endpoint stopped it for repeating itself
)

// endings has the reasons that servers give. Any other, such as "abort" or "network_error", is Unknown.
var endings = map[string]Ending{
	"stop": Finished, "stop_sequence": Finished, "eos": Finished, "eos_token": Finished, "end_turn": Finished,
	"tool_calls": Finished, "tool_use": Finished, "function_call": Finished,
	"length": OutOfTokens, "model_length": OutOfTokens, "max_tokens": OutOfTokens, "max_output_tokens": OutOfTokens,
	"content_filter": Filtered, "sensitive": Filtered, "refusal": Filtered,
	"repetition": Repeating, "model_context_window_exceeded": OutOfContext,
}

// Ending reads a response of either API. It also returns the endpoint's word for the ending, which may be any text.
func (r Response) Ending() (ending Ending, reason string) {
	choice := r.json.Get("choices.0")
	if !r.OK() {
		return Unknown, "error"
	} else if r.fromOllama() && choice.Get("finish_reason").Str == "" && r.promptTokens() == 0 {
		return Repeating, "" // it gives no reason and no counts when it stops a model that repeats one token
	} else if !choice.Exists() {
		reason = r.json.Get("status").Str
		if reason == "completed" {
			return Finished, reason
		} else if reason != "incomplete" {
			return Unknown, reason
		}
		reason = r.json.Get("incomplete_details.reason").Str
		return endings[reason], reason
	}
	switch given := choice.Get("finish_reason"); {
	case given.String() != "":
		kind, _, _ := strings.Cut(strings.ToLower(given.String()), ":") // Gemini names its filter after a colon
		return endings[kind], given.String()
	case choice.Get("message.tool_calls.0").IsObject():
		return Finished, ""
	case choice.Get("message.content").String() != "" && (!given.Exists() || given.Type == gjson.String):
		return Finished, "" // the server gives no reasons, whereas null means that the reply had not ended
	}
	return Unknown, ""
}
