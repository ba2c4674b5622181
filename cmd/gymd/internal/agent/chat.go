package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// reasoningMembers are where llama.cpp, vLLM and others put a message's reasoning.
var reasoningMembers = []string{"reasoning_content", "reasoning", "reasoning_details"}

type chatConversation struct {
	model  *Model
	params openai.ChatCompletionNewParams
	ids    callIDs
}

func (m *Model) startChat(system string, prompt []envcore.Message, tools []envcore.ToolInfo) *chatConversation {
	params := openai.ChatCompletionNewParams{Model: m.config.Model}
	params.Temperature, params.MaxCompletionTokens = m.limits()
	if system != "" {
		prompt = append([]envcore.Message{{Role: "system", Content: system}}, prompt...)
	}
	for _, turn := range prompt {
		params.Messages = append(params.Messages, asParam[openai.ChatCompletionMessageParamUnion](message(turn)))
	}
	for _, tool := range tools {
		described := object{"type": []byte(`"function"`)}
		described.set("function", function(tool))
		params.Tools = append(params.Tools, asParam[openai.ChatCompletionToolUnionParam](described))
	}
	return &chatConversation{m, params, callIDs{}}
}

func (c *chatConversation) Next(ctx context.Context, answered []Call) (Round, error) {
	for _, call := range answered {
		c.params.Messages = append(c.params.Messages, openai.ToolMessage(call.Output, call.ID))
	}
	var last attempt
	key := c.model.config.APIKey
	completion, err := c.model.chat.New(ctx, c.params, option.WithMiddleware(last.record))
	if failure := last.failure(ctx, err, key); failure != nil {
		return Round{}, failure
	} else if err != nil || completion == nil || len(completion.Choices) == 0 {
		return Round{}, errors.New("the response is not a chat completion" + last.explanation(key))
	}
	return c.read(completion)
}

// read adds the reply to the history.
func (c *chatConversation) read(completion *openai.ChatCompletion) (Round, error) {
	choice, usage := completion.Choices[0], completion.Usage
	round := Round{
		Text:  cmp.Or(choice.Message.Content, choice.Message.Refusal),
		Usage: Usage{usage.PromptTokens, usage.CompletionTokens, usage.CompletionTokensDetails.ReasoningTokens},
		model: completion.Model,
	}
	switch choice.FinishReason {
	case "length", "model_length":
		round.stop = StopMaxTokens
	case "content_filter":
		round.stop = StopFiltered
	case "abort", "error", "insufficient_system_resource":
		return Round{}, fmt.Errorf("it gave up on the reply (%s)", choice.FinishReason)
	}

	var sent object
	var calls []object
	err := jsonx.Unmarshal([]byte(choice.Message.RawJSON()), &sent)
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
	if len(calls) == 0 && choice.FinishReason == "tool_calls" {
		round.stop = StopUnreadable
	}

	reply := object{"role": []byte(`"assistant"`), "content": []byte(`""`)}
	reply.set("tool_calls", calls) // with none, the conversation is over
	for _, name := range append([]string{"content"}, reasoningMembers...) {
		if !jsonx.Absent(sent[name]) {
			reply[name] = sent[name]
		}
	}
	c.params.Messages = append(c.params.Messages, asParam[openai.ChatCompletionMessageParamUnion](reply))
	return round, nil
}
