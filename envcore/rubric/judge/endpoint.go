package judge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

const maxResponseBytes = 4 << 20

// An endpoint completes prompts. Its errors hold nothing that the server sent but
// the status, because servers echo keys, whole or in part.
type endpoint struct {
	chat   openai.ChatCompletionService
	params openai.ChatCompletionNewParams
}

func newEndpoint(c Config) *endpoint {
	transport := &http.Transport{MaxIdleConnsPerHost: c.Concurrency, IdleConnTimeout: 90 * time.Second, ForceAttemptHTTP2: true}
	if strings.HasPrefix(c.BaseURL, "https:") { // over plain HTTP a proxy would read the key
		transport.Proxy = http.ProxyFromEnvironment
	}
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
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
	case last.status == 0:
		return "", connectionError(err)
	case last.contextFull():
		return "", errContextFull
	case last.status != http.StatusOK:
		return "", fmt.Errorf("the endpoint answered %d %s", last.status, http.StatusText(last.status))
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

// connectionError keeps only causes that can't quote a response.
func connectionError(err error) error {
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	return errors.New("the response was missing, cut off, too large or not HTTP")
}

// An attempt is a response as it came, since compatible servers don't all shape errors as the SDK expects.
type attempt struct {
	status int // 0 unless the whole response came
	body   []byte
}

// record reads the body within the attempt, so that the SDK retries one that is cut off.
func (a *attempt) record(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	*a = attempt{}
	res, err := next(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, res.Body, maxResponseBytes))
	_ = res.Body.Close()
	if err != nil {
		return nil, err
	}
	*a = attempt{res.StatusCode, body}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

var overflow = regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum model length|too long|too many tokens`)

func (a *attempt) contextFull() bool {
	refused := a.status == http.StatusBadRequest || a.status == http.StatusUnprocessableEntity
	return a.status == http.StatusRequestEntityTooLarge || refused && overflow.Match(a.body)
}
