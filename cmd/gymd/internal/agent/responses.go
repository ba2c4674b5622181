package agent

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

var responsesDialect = dialect{
	route: modelapi.Responses, inputTokens: "input_tokens", outputTokens: "output_tokens",
	request: func(system string, messages []any) members {
		request := members{"input": messages, "store": false}
		if system != "" {
			request["instructions"] = system
		}
		return request
	},
	tool: func(function members) members {
		function["type"], function["strict"] = "function", false // strict mode takes few of the schemas that tools have
		return function
	},
	output: func(call Call) members {
		return members{"type": "function_call_output", "call_id": call.ID, "output": call.Output}
	},
	text:  func(text string) members { return members{"type": "input_text", "text": text} },
	image: func(url string) members { return members{"type": "input_image", "image_url": url, "detail": "auto"} },
	read:  readResponse,
}

// readResponse adds all of the output to the history, reasoning included.
func readResponse(c *conversation, response gjson.Result, round Round) (Round, error) {
	if !response.Get("output").IsArray() {
		return Round{}, errors.New("the response is not of the Responses API")
	}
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
