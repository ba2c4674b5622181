package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// reasoningMembers are where llama.cpp, vLLM and others put a message's reasoning.
var reasoningMembers = []string{"reasoning_content", "reasoning", "reasoning_details"}

type chatConversation struct{ conversation }

func (m *Model) startChat(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation {
	if system != "" {
		prompt = append([]envcore.Message{{Role: "system", Content: system}}, prompt...)
	}
	c := m.newConversation(prompt, "max_completion_tokens")
	for _, tool := range tools {
		c.tools = append(c.tools, members{"type": "function", "function": function(tool)})
	}
	return &chatConversation{c}
}

func (c *chatConversation) Next(ctx context.Context, answered []Call) (Round, error) {
	for _, call := range answered {
		c.history = append(c.history, members{"role": "tool", "tool_call_id": call.ID, "content": call.Output})
	}
	res, err := c.post(ctx, "chat/completions", "messages")
	if err != nil {
		return Round{}, err
	}
	completion := res.JSON()
	choice := completion.Get("choices.0")
	if !choice.Exists() {
		return Round{}, errors.New("the response is not a chat completion" + c.model.explanation(res))
	}
	return c.read(choice, newRound(completion, "prompt_tokens", "completion_tokens"))
}

// read adds the reply to the round and to the history.
func (c *chatConversation) read(choice gjson.Result, round Round) (Round, error) {
	round.Text = cmp.Or(choice.Get("message.content").String(), choice.Get("message.refusal").String())
	reason := choice.Get("finish_reason").String()
	switch reason {
	case "length", "model_length":
		round.stop = StopMaxTokens
	case "content_filter":
		round.stop = StopFiltered
	case "abort", "error", "insufficient_system_resource":
		return Round{}, fmt.Errorf("it gave up on the reply (%s)", reason)
	}

	var sent object
	var calls []object
	err := jsonx.Unmarshal([]byte(choice.Get("message").Raw), &sent)
	if err == nil && !jsonx.Absent(sent["tool_calls"]) {
		err = jsonx.Unmarshal(sent["tool_calls"], &calls)
	}
	if err != nil || sent == nil {
		return Round{}, errors.New("the response has no readable message")
	}
	for _, call := range calls {
		var f object
		if jsonx.Unmarshal(call["function"], &f) != nil || f == nil {
			return Round{}, errors.New("the response has a tool call with no function")
		}
		read := c.ids.read(call.text("id"), f)
		call.set("id", read.ID)
		call.set("type", "function")
		call.set("function", f)
		round.Calls = append(round.Calls, read)
	}
	if len(calls) == 0 && reason == "tool_calls" {
		round.stop = StopUnreadable
	}

	reply := object{"role": []byte(`"assistant"`), "content": []byte(`""`)}
	reply.set("tool_calls", calls) // with none, the conversation is over
	for _, name := range append([]string{"content"}, reasoningMembers...) {
		if !jsonx.Absent(sent[name]) {
			reply[name] = sent[name]
		}
	}
	c.history = append(c.history, reply)
	return round, nil
}
