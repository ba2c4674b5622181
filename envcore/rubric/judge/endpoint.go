package judge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

func newEndpoint(c Config) *modelapi.Endpoint {
	client := modelapi.NewClient(c.BaseURL, &http.Transport{MaxIdleConnsPerHost: c.Concurrency, IdleConnTimeout: 90 * time.Second})
	return &modelapi.Endpoint{BaseURL: c.BaseURL, Key: c.APIKey, Client: client, Retries: c.Attempts - 1, MaxBytes: 4 << 20}
}

var errContextFull = errors.New("the prompt and MaxReplyTokens don't fit the model's context")

// complete returns the model's reply, if it is whole. Its errors hold nothing that the
// server sent but the status, because servers echo keys, whole or in part.
func (j *judge) complete(ctx context.Context, p prompt) (string, error) {
	request := map[string]any{
		"model": j.config.Model, "max_completion_tokens": j.config.MaxReplyTokens,
		"messages": []envcore.Message{{Role: "system", Content: p.system}, {Role: "user", Content: p.episode}},
	}
	if j.config.Temperature != nil {
		request["temperature"] = *j.config.Temperature
	}
	res, err := j.endpoint.Post(ctx, "chat/completions", request)
	choice := res.JSON().Get("choices.0")
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("no verdict in time: %w", ctx.Err())
	case err != nil:
		return "", err
	case res.MayBeContextFull():
		return "", errContextFull
	case res.Status != http.StatusOK:
		return "", fmt.Errorf("the endpoint answered %d %s", res.Status, http.StatusText(res.Status))
	case !choice.Exists():
		return "", errors.New("the response is not a chat completion")
	}
	switch choice.Get("finish_reason").String() {
	case "length":
		return "", errors.New("the reply was cut off: raise MaxReplyTokens")
	case "stop", "eos", "":
		return choice.Get("message.content").String(), nil
	}
	return "", errors.New("the reply was filtered or stopped early")
}
