package modelapi

import (
	"cmp"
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
	"complete": Finished, "completed": Finished, "tool_calls": Finished, "tool_use": Finished, "function_call": Finished,
	"length": OutOfTokens, "model_length": OutOfTokens, "max_tokens": OutOfTokens, "max_output_tokens": OutOfTokens,
	"content_filter": Filtered, "sensitive": Filtered, "refusal": Filtered,
	"repetition": Repeating, "model_context_window_exceeded": OutOfContext,
}

// Ending reads a response of either API. It also returns the endpoint's word for the ending, which may be any text.
func (r Response) Ending() (ending Ending, reason string) {
	choice, status := r.json.Get("choices.0"), r.json.Get("status").Str
	given, content := choice.Get("finish_reason"), choice.Get("message.content")
	switch reason = given.String(); {
	case !r.OK():
		return Unknown, "error"
	case r.fromOllama() && r.promptTokens() == 0 && (status == "completed" || reason == "" && content.Type == gjson.String):
		return Repeating, "" // it gives no reason and no counts when it stops a model that repeats one token
	case !choice.Exists() && status == "incomplete":
		reason = r.json.Get("incomplete_details.reason").Str
	case !choice.Exists() && status == "completed":
		return Finished, status
	case !choice.Exists():
		return Unknown, status
	case reason == "stop": // OpenRouter says so even if its provider has failed, and keeps the provider's own word apart
		reason = cmp.Or(choice.Get("native_finish_reason").Str, reason)
	case reason == "" && choice.Get("message.tool_calls.0").IsObject():
		return Finished, ""
	case reason == "" && content.String() != "" && (!given.Exists() || given.Type == gjson.String):
		return Finished, "" // the server gives no reasons, whereas null means that the reply had not ended
	}
	kind, _, _ := strings.Cut(strings.ToLower(reason), ":") // Gemini names its filter after a colon
	return endings[kind], reason
}
