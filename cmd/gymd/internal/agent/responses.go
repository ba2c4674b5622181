package agent

import (
	"context"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

type responsesConversation struct {
	model  *Model
	params responses.ResponseNewParams
	ids    callIDs
}

func (m *Model) startResponses(system string, prompt []envcore.Message, tools []envcore.ToolInfo) *responsesConversation {
	c := &responsesConversation{m, responses.ResponseNewParams{Model: m.config.Model, Store: openai.Bool(false)}, callIDs{}}
	c.params.Temperature, c.params.MaxOutputTokens = m.limits()
	if system != "" {
		c.params.Instructions = openai.String(system)
	}
	for _, turn := range prompt {
		c.add(asParam[responses.ResponseInputItemUnionParam](message(turn)))
	}
	for _, tool := range tools {
		f := function(tool)
		f.set("type", "function")
		f.set("strict", false) // strict mode takes few of the schemas that tools have
		c.params.Tools = append(c.params.Tools, asParam[responses.ToolUnionParam](f))
	}
	return c
}

func (c *responsesConversation) add(item responses.ResponseInputItemUnionParam) {
	c.params.Input.OfInputItemList = append(c.params.Input.OfInputItemList, item)
}

func (c *responsesConversation) Next(ctx context.Context, answered []Call) (Round, error) {
	for _, call := range answered {
		item := responses.ResponseInputItemParamOfFunctionCallOutput(call.Output)
		item.OfFunctionCallOutput.CallID = openai.String(call.ID)
		c.add(item)
	}
	var last attempt
	key := c.model.config.APIKey
	response, err := c.model.responses.New(ctx, c.params, option.WithMiddleware(last.record))
	if failure := last.failure(ctx, err, key); failure != nil {
		return Round{}, failure
	} else if err != nil || response == nil {
		return Round{}, errors.New("the response is not of the Responses API")
	}
	switch status := response.Status; {
	case status == responses.ResponseStatusFailed && overflow.MatchString(response.Error.RawJSON()):
		return Round{}, errContextFull
	case status != responses.ResponseStatusCompleted && status != responses.ResponseStatusIncomplete, !response.JSON.Output.Valid():
		return Round{}, errors.New("the response failed, or is not of the Responses API" + last.explanation(key))
	}
	return c.read(response)
}

// read adds all of the output to the history, reasoning included.
func (c *responsesConversation) read(response *responses.Response) (Round, error) {
	usage := response.Usage
	round := Round{
		Text:  response.OutputText(),
		Usage: Usage{usage.InputTokens, usage.OutputTokens, usage.OutputTokensDetails.ReasoningTokens},
		model: response.Model,
	}
	limit := int64(c.model.config.MaxTokens)
	if response.IncompleteDetails.Reason == "content_filter" {
		round.stop = StopFiltered
	} else if response.Status == responses.ResponseStatusIncomplete || (limit > 0 && usage.OutputTokens >= limit) { // llama.cpp calls that completed
		round.stop = StopMaxTokens
	}
	for _, output := range response.Output {
		var item object
		if jsonx.Unmarshal([]byte(output.RawJSON()), &item) != nil || item == nil {
			return Round{}, errors.New("the response has an output item that can't be read")
		}
		for _, part := range output.Content {
			round.Text += part.Refusal
		}
		if output.Type == "function_call" {
			call := c.ids.read(item.text("call_id"), item)
			item.set("call_id", call.ID)
			round.Calls = append(round.Calls, call)
		}
		c.add(asParam[responses.ResponseInputItemUnionParam](item))
	}
	return round, nil
}
