package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

// A dialect is what sets one of the two APIs apart.
type dialect struct {
	route                     string
	inputTokens, outputTokens string // the names in a response's usage

	request func(system string, messages []any) members
	tool    func(function members) members
	output  func(Call) members
	text    func(string) members
	image   func(url string) members

	// read adds a reply's text and calls to the round, and the reply to the history.
	read func(c *conversation, response gjson.Result, round Round) (Round, error)
}

var dialects = map[string]dialect{Chat: chatDialect, Responses: responsesDialect}

type conversation struct {
	dialect
	model  *Model
	tools  []members
	system string
	prompt []envcore.Message

	// history follows the prompt. It has the model's messages, and a []Call for each round's outputs.
	history []any
	ids     callIDs

	textBytes int // of the prompt and the outputs
	detector  modelapi.CutDetector
}

// Start opens a conversation in the config's API.
func (m *Model) Start(system string, prompt []envcore.Message, tools []envcore.ToolInfo) Conversation {
	c := &conversation{dialect: dialects[m.config.API], model: m, system: system, prompt: prompt, ids: callIDs{}, textBytes: len(system)}
	for _, tool := range tools {
		c.tools = append(c.tools, c.tool(function(tool)))
	}
	for _, turn := range prompt {
		c.textBytes += len(turn.Content)
	}
	return c.next
}

func (c *conversation) next(ctx context.Context, answered []Call) (Round, error) {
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
		return Round{}, err
	}
	round := Round{model: res.JSON().Get("model").String(), Usage: c.usage(res)}
	cut, err := c.detector.Cut(res, c.textBytes, func(padding string, limit int) (modelapi.Response, error) {
		res, err := c.post(ctx, padding, limit)
		round.checkUsage = c.usage(res)
		return res, err
	})
	if err != nil {
		return Round{}, err
	} else if cut {
		return Round{}, fmt.Errorf("%w: the endpoint cut the prompt to %d tokens (Ollama takes more with OLLAMA_CONTEXT_LENGTH)", errContextFull, round.Usage.Input)
	}
	if round.stop, err = c.model.stop(res); err != nil {
		return Round{}, err
	}
	return c.read(c, res.JSON(), round)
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
	request := c.request(c.system, messages)
	request["model"] = c.model.config.Model
	if c.model.config.Temperature != nil {
		request["temperature"] = *c.model.config.Temperature
	}
	if c.tools != nil { // some endpoints refuse an empty list
		request["tools"] = c.tools
	}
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
