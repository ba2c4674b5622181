package episodes

import (
	"fmt"
	"strings"

	"github.com/gymd-dev/gymd/internal/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A message is in the form of OpenAI's chat completions.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// These are the names under which agents take a plain action and run code.
const actTool, codeTool = "act", "execute_code"

// messagesOf returns what the policy saw and did. Of the metadata it has only the prompt.
func messagesOf(entries []journal.Entry) []message {
	messages := []message{{Role: "user", Content: opening(entries[0])}}
	for _, step := range entries {
		if step.Kind != journal.Step {
			continue
		}
		id := fmt.Sprintf("call_%d", step.StepCount)
		messages = append(messages,
			message{Role: "assistant", ToolCalls: []toolCall{{ID: id, Type: "function", Function: functionOf(step)}}},
			message{Role: "tool", ToolCallID: id, Content: resultOf(step)})
	}
	return messages
}

// opening returns the prompt, and the first observation unless that is empty or repeats the prompt.
func opening(reset journal.Entry) string {
	var parts []string
	prompt := textOf(member(reset.Metadata, "prompt"))
	if prompt != "" {
		parts = append(parts, prompt)
	}
	if len(reset.Observation) > len("{}") && (prompt == "" || textOf(member(reset.Observation, "prompt")) != prompt) {
		parts = append(parts, string(reset.Observation))
	}
	return strings.Join(parts, "\n\n")
}

func isToolCall(step journal.Entry) bool {
	return member(step.Request, "tool_name") != nil && member(step.Observation, "tool_name") != nil
}

func isCodeAction(step journal.Entry) bool {
	return step.RanPython && textOf(member(step.Request, "type")) == "code"
}

func functionOf(step journal.Entry) function {
	switch {
	case isToolCall(step):
		arguments := textOf(member(step.Request, "arguments"))
		if arguments == "" {
			arguments = "{}"
		}
		return function{textOf(member(step.Request, "tool_name")), arguments}
	case isCodeAction(step):
		return function{codeTool, fmt.Sprintf(`{"code":%s}`, member(step.Request, "code"))}
	}
	return function{actTool, string(step.Request)}
}

func resultOf(step journal.Entry) string {
	if !isToolCall(step) {
		return string(step.Observation)
	}
	if failure := member(step.Observation, "error"); !jsonx.Absent(failure) {
		return textOf(member(failure, "message"))
	}
	var texts []string
	result := member(step.Observation, "result")
	_ = jsonx.Elements(member(result, "content"), func(content []byte) { // with none, the data stands in
		if text := member(content, "text"); text != nil {
			texts = append(texts, textOf(text))
		}
	})
	if texts == nil {
		return textOf(member(result, "data"))
	}
	return strings.Join(texts, "\n")
}

// member returns a member of a JSON object, or nil if it has none or is no object.
func member(object []byte, name string) (value []byte) {
	_ = jsonx.Members(object, func(key, v []byte) {
		if string(key) == name {
			value = v
		}
	})
	return value
}

// textOf returns a string's text, nothing for null, and any other value as JSON.
func textOf(value []byte) string {
	if jsonx.Absent(value) {
		return ""
	} else if jsonx.Kind(value) == '"' {
		return string(jsonx.Unquote(value))
	}
	return string(value)
}
