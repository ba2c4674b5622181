package episodes

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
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
	var messages []message
	for _, m := range wire.OpeningChat(entries[0].Metadata, entries[0].Observation) {
		messages = append(messages, message{Role: m.Role, Content: m.Content})
	}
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

func isToolCall(step journal.Entry) bool {
	return jsonx.Member(step.Request, "tool_name") != nil && jsonx.Member(step.Observation, "tool_name") != nil
}

func isCodeAction(step journal.Entry) bool {
	return step.RanPython && jsonx.Text(jsonx.Member(step.Request, "type")) == "code"
}

func functionOf(step journal.Entry) function {
	switch {
	case isToolCall(step):
		arguments := cmp.Or(jsonx.Text(jsonx.Member(step.Request, "arguments")), "{}")
		return function{jsonx.Text(jsonx.Member(step.Request, "tool_name")), arguments}
	case isCodeAction(step):
		return function{codeTool, fmt.Sprintf(`{"code":%s}`, jsonx.Member(step.Request, "code"))}
	}
	return function{actTool, string(step.Request)}
}

func resultOf(step journal.Entry) string {
	if !isToolCall(step) {
		return string(step.Observation)
	}
	if failure := jsonx.Member(step.Observation, "error"); !jsonx.Absent(failure) {
		return jsonx.Text(jsonx.Member(failure, "message"))
	}
	var texts []string
	result := jsonx.Member(step.Observation, "result")
	_ = jsonx.Elements(jsonx.Member(result, "content"), func(content []byte) { // with none, the data stands in
		if text := jsonx.Member(content, "text"); text != nil {
			texts = append(texts, jsonx.Text(text))
		}
	})
	if texts == nil {
		return jsonx.Text(jsonx.Member(result, "data"))
	}
	return strings.Join(texts, "\n")
}
