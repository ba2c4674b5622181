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

var responsesDialect = dialect{
	route: modelapi.Responses, historyName: "input", inputTokens: "input_tokens", outputTokens: "output_tokens",
	output: func(call Call) members {
		return members{"type": "function_call_output", "call_id": call.ID, "output": call.Output}
	},
	text:  func(text string) members { return members{"type": "input_text", "text": text} },
	image: func(url string) members { return members{"type": "input_image", "image_url": url, "detail": "auto"} },
}

func (m *Model) startResponses(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation {
	var functions []members
	for _, tool := range tools {
		f := function(tool)
		f["type"], f["strict"] = "function", false // strict mode takes few of the schemas that tools have
		functions = append(functions, f)
	}
	c := m.newConversation(responsesDialect, prompt, functions)
	c.request["store"] = false
	if system != "" {
		c.request["instructions"] = system
		c.textBytes += len(system)
	}
	return &responsesConversation{c}
}

func (c *responsesConversation) Next(ctx context.Context, answered []Call) (Round, error) {
	res, round, err := c.exchange(ctx, answered)
	if err != nil {
		return Round{}, err
	} else if !res.JSON().Get("output").IsArray() {
		return Round{}, errors.New("the response is not of the Responses API")
	}
	return c.read(res.JSON(), round)
}

// read adds all of the output to the history, reasoning included.
func (c *responsesConversation) read(response gjson.Result, round Round) (Round, error) {
	if limit := int64(c.model.config.MaxTokens); round.stop == "" && limit > 0 && round.Usage.Output >= limit {
		round.stop = StopMaxTokens // llama.cpp and Ollama call that completed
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
