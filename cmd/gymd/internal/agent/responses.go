package agent

import (
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

type responsesConversation struct{ conversation }

func (m *Model) startResponses(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation {
	c := m.newConversation(prompt, "max_output_tokens")
	c.request["store"] = false
	if system != "" {
		c.request["instructions"] = system
	}
	for _, tool := range tools {
		f := function(tool)
		f["type"], f["strict"] = "function", false // strict mode takes few of the schemas that tools have
		c.tools = append(c.tools, f)
	}
	return &responsesConversation{c}
}

func (c *responsesConversation) Next(ctx context.Context, answered []Call) (Round, error) {
	for _, call := range answered {
		c.history = append(c.history, members{"type": "function_call_output", "call_id": call.ID, "output": call.Output})
	}
	res, err := c.post(ctx, "responses", "input")
	if err != nil {
		return Round{}, err
	}
	response := res.JSON()
	switch status := response.Get("status").String(); {
	case !response.Exists():
		return Round{}, errors.New("the response is not of the Responses API")
	case status == "failed" && modelapi.Overflow.MatchString(response.Get("error").Raw):
		return Round{}, errContextFull
	case status != "completed" && status != "incomplete", !response.Get("output").IsArray():
		return Round{}, errors.New("the response failed, or is not of the Responses API" + c.model.explanation(res))
	}
	return c.read(response)
}

// read adds all of the output to the history, reasoning included.
func (c *responsesConversation) read(response gjson.Result) (Round, error) {
	round := newRound(response, "input_tokens", "output_tokens")
	limit := int64(c.model.config.MaxTokens)
	if response.Get("incomplete_details.reason").String() == "content_filter" {
		round.stop = StopFiltered
	} else if response.Get("status").String() == "incomplete" || (limit > 0 && round.Usage.Output >= limit) { // llama.cpp calls that completed
		round.stop = StopMaxTokens
	}
	var refusal string
	for _, output := range response.Get("output").Array() {
		var item object
		if jsonx.Unmarshal([]byte(output.Raw), &item) != nil || item == nil {
			return Round{}, errors.New("the response has an output item that can't be read")
		}
		for _, part := range output.Get("content").Array() {
			if part.Get("type").String() == "output_text" {
				round.Text += part.Get("text").String()
			}
			refusal += part.Get("refusal").String()
		}
		if item.text("type") == "function_call" {
			call := c.ids.read(item.text("call_id"), item)
			item.set("call_id", call.ID)
			round.Calls = append(round.Calls, call)
		}
		c.history = append(c.history, item)
	}
	round.Text += refusal
	return round, nil
}
