package judge

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

var (
	errContextFull = errors.New("the prompt and MaxReplyTokens don't fit the model's context")
	errCutOff      = errors.New("the reply was cut off: raise MaxReplyTokens")
)

// complete returns the model's reply, if it is whole. Its errors hold nothing that the
// server sent but the status, because servers echo keys, whole or in part.
func (j *judge) complete(ctx context.Context, p prompt) (string, error) {
	send := func(padding string, limit int) (modelapi.Response, error) {
		request := map[string]any{
			"model":    j.config.Model,
			"messages": []envcore.Message{{Role: "system", Content: p.system}, {Role: "user", Content: p.episode + padding}},
		}
		if j.config.Temperature != nil {
			request["temperature"] = *j.config.Temperature
		}
		res, err := j.endpoint.Generate(ctx, modelapi.Chat, request, limit)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("no verdict in time: %w", ctx.Err())
		}
		return res, err
	}
	res, err := send("", j.config.MaxReplyTokens)
	choice := res.JSON().Get("choices.0")
	switch {
	case err != nil:
		return "", err
	case res.MayBeContextFull():
		return "", errContextFull
	case res.Status == http.StatusRequestEntityTooLarge:
		return "", fmt.Errorf("the endpoint answered %s: lower MaxStepsBytes or MaxReplyTokens", res.StatusText())
	case res.Status != http.StatusOK:
		return "", errors.New("the endpoint answered " + res.StatusText())
	case !res.OK():
		return "", errors.New("the response holds an error")
	case !choice.Exists():
		return "", errors.New("the response is not a chat completion")
	}
	cut, err := new(modelapi.CutDetector).Cut(res, len(p.system)+len(p.episode), send)
	switch ending, _ := res.Ending(); {
	case err != nil:
		return "", err
	case cut, ending == modelapi.OutOfContext:
		return "", errContextFull
	case ending == modelapi.OutOfTokens:
		return "", errCutOff
	case ending != modelapi.Finished:
		return "", errors.New("the reply was filtered or stopped early")
	}
	return choice.Get("message.content").String(), nil
}
