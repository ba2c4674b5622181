package agent

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

// reasoningMembers are where llama.cpp, vLLM and others put a message's reasoning.
var reasoningMembers = []string{"reasoning_content", "reasoning", "reasoning_details"}

var chatDialect = dialect{
	route: modelapi.Chat, inputTokens: "prompt_tokens", outputTokens: "completion_tokens",
	request: func(system string, messages []any) members {
		if system != "" {
			messages = append([]any{members{"role": "system", "content": system}}, messages...)
		}
		return members{"messages": messages}
	},
	tool: func(function members) members { return members{"type": "function", "function": function} },
	output: func(call Call) members {
		return members{"role": "tool", "tool_call_id": call.ID, "content": call.Output}
	},
	text:  func(text string) members { return members{"type": "text", "text": text} },
	image: func(url string) members { return members{"type": "image_url", "image_url": members{"url": url}} },
	read:  readChat,
}

func readChat(c *conversation, response gjson.Result, round Round) (Round, error) {
	choice := response.Get("choices.0")
	round.Text = cmp.Or(choice.Get("message.content").String(), choice.Get("message.refusal").String())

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
	if len(calls) == 0 && choice.Get("finish_reason").Str == "tool_calls" {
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
