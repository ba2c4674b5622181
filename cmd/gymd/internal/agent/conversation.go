package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

// A dialect is how one of the two APIs writes a request.
type dialect struct {
	route, historyName        string
	inputTokens, outputTokens string // the names in a response's usage

	output func(Call) members
	text   func(string) members
	image  func(url string) members
}

// A conversation is what the two APIs have in common.
type conversation struct {
	dialect
	model   *Model
	request members // all but the history and the limit of tokens
	prompt  []envcore.Message

	// history follows the prompt. It has the model's messages, and a []Call for each round's outputs.
	history []any
	ids     callIDs

	textBytes int // of the prompt and the outputs
	detector  modelapi.CutDetector
}

func (m *Model) newConversation(d dialect, prompt []envcore.Message, tools []members) conversation {
	c := conversation{dialect: d, model: m, request: members{"model": m.config.Model}, prompt: prompt, ids: callIDs{}}
	if m.config.Temperature != nil {
		c.request["temperature"] = *m.config.Temperature
	}
	if tools != nil { // some endpoints refuse an empty list
		c.request["tools"] = tools
	}
	for _, turn := range prompt {
		c.textBytes += len(turn.Content)
	}
	return c
}

// exchange sends the outputs of the last round's calls. It returns a response whose ending
// is the model's doing, and a round that has all but the reply's text and calls.
func (c *conversation) exchange(ctx context.Context, answered []Call) (modelapi.Response, Round, error) {
	for i := range answered {
		if c.model.config.NoImages {
			answered[i].hideImages()
		}
		c.textBytes += len(answered[i].Arguments) + len(answered[i].Output)
	}
	c.history = append(c.history, answered)

	res, err := c.post(ctx, "", c.model.config.MaxTokens)
	for err == nil && res.MayRefuseImages() && c.dropOldestImages() {
		res, err = c.post(ctx, "", c.model.config.MaxTokens)
	}
	if err := c.model.failure(res, err); err != nil {
		return res, Round{}, err
	}
	round := Round{model: res.JSON().Get("model").String(), Usage: c.usage(res)}
	cut, err := c.detector.Cut(res, c.textBytes, func(padding string, limit int) (modelapi.Response, error) {
		res, err := c.post(ctx, padding, limit)
		round.checkUsage = c.usage(res)
		return res, err
	})
	if err != nil {
		return res, Round{}, err
	} else if cut {
		return res, Round{}, fmt.Errorf("%w: the endpoint cut the prompt to %d tokens (Ollama takes more with OLLAMA_CONTEXT_LENGTH)", errContextFull, round.Usage.Input)
	}
	round.stop, err = c.model.stop(res)
	return res, round, err
}

func (c *conversation) usage(res modelapi.Response) Usage {
	count := func(path string) int64 { return res.JSON().Get("usage." + path).Int() }
	return Usage{count(c.inputTokens), count(c.outputTokens), count(c.outputTokens + "_details.reasoning_tokens")}
}

// post is a [modelapi.Resend], and sends the request itself with no padding.
func (c *conversation) post(ctx context.Context, padding string, limit int) (modelapi.Response, error) {
	var messages []any
	for _, turn := range c.prompt {
		if turn.Role != "system" {
			turn.Content, padding = turn.Content+padding, ""
		}
		messages = append(messages, members{"role": turn.Role, "content": turn.Content})
	}
	for _, item := range c.history {
		if calls, ok := item.([]Call); ok {
			messages = append(messages, c.outputs(calls)...)
		} else {
			messages = append(messages, item)
		}
	}
	request := maps.Clone(c.request)
	request[c.historyName] = messages
	maps.Copy(request, c.model.config.Extra)
	return c.model.endpoint.Generate(ctx, c.route, request, limit)
}

// outputs answers a round's calls. Their images follow in a message from the user, as many endpoints take them nowhere else.
func (c *conversation) outputs(calls []Call) (messages []any) {
	var parts []members
	for _, call := range calls {
		messages = append(messages, c.output(call))
		if call.hasImages() {
			parts = append(parts, c.text(fmt.Sprintf("The images from call %s of %s:", call.ID, functionName(call.Tool))))
		}
		for _, url := range call.images {
			parts = append(parts, c.image(url))
		}
	}
	if parts != nil {
		messages = append(messages, members{"role": "user", "content": parts})
	}
	return messages
}

// dropOldestImages takes one round's images out of the history, and reports whether there were any.
// So a model that takes few images keeps the newest. It bears on no other conversation, since one image may be to blame.
func (c *conversation) dropOldestImages() bool {
	for at, item := range c.history {
		if calls, _ := item.([]Call); slices.ContainsFunc(calls, Call.hasImages) {
			for i := range calls {
				if at == len(c.history)-1 { // the model has never seen them
					calls[i].hideImages()
				}
				calls[i].images = nil
			}
			return true
		}
	}
	return false
}
