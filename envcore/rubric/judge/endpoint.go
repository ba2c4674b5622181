package judge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/gymd-dev/gymd/internal/modelapi"
)

const maxResponseBytes = 4 << 20

// An endpoint completes prompts. Its errors hold nothing that the server sent but
// the status, because servers echo keys, whole or in part.
type endpoint struct {
	chat   openai.ChatCompletionService
	params openai.ChatCompletionNewParams
}

func newEndpoint(c Config) *endpoint {
	client := modelapi.NewClient(c.BaseURL, &http.Transport{MaxIdleConnsPerHost: c.Concurrency, IdleConnTimeout: 90 * time.Second})
	e := &endpoint{
		// Not openai.NewClient, which would add the keys and headers in the process's environment.
		chat: openai.NewChatCompletionService(option.WithBaseURL(c.BaseURL), option.WithAPIKey(c.APIKey),
			option.WithHTTPClient(client), option.WithMaxRetries(c.Attempts-1)),
		params: openai.ChatCompletionNewParams{Model: c.Model, MaxCompletionTokens: openai.Int(int64(c.MaxReplyTokens))},
	}
	if c.Temperature != nil {
		e.params.Temperature = openai.Float(*c.Temperature)
	}
	return e
}

var errContextFull = errors.New("the prompt and MaxReplyTokens don't fit the model's context")

// complete returns the model's reply, if it is whole.
func (e *endpoint) complete(ctx context.Context, p prompt) (string, error) {
	params := e.params
	params.Messages = []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(p.system), openai.UserMessage(p.episode)}
	var last attempt
	completion, err := e.chat.New(ctx, params, option.WithMiddleware(last.record))
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("no verdict in time: %w", ctx.Err())
	case last.Status == 0:
		return "", modelapi.ConnectionError(err)
	case last.contextFull():
		return "", errContextFull
	case last.Status != http.StatusOK:
		return "", fmt.Errorf("the endpoint answered %d %s", last.Status, http.StatusText(last.Status))
	case err != nil || completion == nil || len(completion.Choices) == 0:
		return "", errors.New("the response is not a chat completion")
	}
	switch choice := completion.Choices[0]; choice.FinishReason {
	case "length":
		return "", errors.New("the reply was cut off: raise MaxReplyTokens")
	case "stop", "eos", "":
		return choice.Message.Content, nil
	}
	return "", errors.New("the reply was filtered or stopped early")
}

type attempt struct{ modelapi.Attempt }

func (a *attempt) record(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	return a.Record(req, next, maxResponseBytes)
}

var overflow = regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum model length|too long|too many tokens`)

func (a *attempt) contextFull() bool {
	return a.Status == http.StatusRequestEntityTooLarge || a.Refused() && overflow.Match(a.Body)
}
