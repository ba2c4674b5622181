package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3/option"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
)

const maxResponseBytes = 16 << 20

var (
	errContextFull     = errors.New("the prompt, the tools and --max-tokens don't fit the model's context")
	errUnreadableReply = errors.New("it could not parse the model's reply")

	// No API has codes for these that all servers use.
	overflow   = regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum model length|max_model_len|(prompt|input|string) (is )?too long`)
	unreadable = regexp.MustCompile(`(?i)failed to parse (input at pos|tool call)|does not match the expected .{0,40}format|error parsing tool call|tool_use_failed`)
)

type attempt struct{ modelapi.Attempt }

func (a *attempt) record(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := a.Record(req, next, maxResponseBytes)
	if err == nil && a.unreadable() {
		res.Header.Set("X-Should-Retry", "false") // that would give the policy a second try
	}
	return res, err
}

func (a *attempt) unreadable() bool {
	return (a.Refused() || a.Status == http.StatusInternalServerError) && unreadable.Match(a.Body)
}

// failure returns nil if a response came with status 200. err is the SDK's.
func (a *attempt) failure(ctx context.Context, err error, key string) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case a.Status == 0:
		return connectionError(err)
	case a.Status == http.StatusOK:
		return nil
	case a.unreadable():
		return errUnreadableReply
	case a.Status == http.StatusRequestEntityTooLarge, a.Refused() && overflow.Match(a.Body):
		return errContextFull
	case a.Status == http.StatusUnauthorized, a.Status == http.StatusForbidden:
		return fmt.Errorf("HTTP %d %s: check GYMD_API_KEY", a.Status, http.StatusText(a.Status))
	}
	return fmt.Errorf("HTTP %d %s%s", a.Status, http.StatusText(a.Status), a.explanation(key))
}

// explanation is the message of an error in the body, if it has one, after a colon.
func (a *attempt) explanation(key string) string {
	var body, inner object
	_ = jsonx.Unmarshal(a.Body, &body) // the status is enough
	message := cmp.Or(body.text("error"), body.text("message"), body.text("detail"))
	if jsonx.Unmarshal(body["error"], &inner) == nil {
		message = cmp.Or(inner.text("message"), message)
	}
	if message == "" {
		return ""
	}
	return fmt.Sprintf(": %.300q", withoutKey(message[:min(len(message), 4096)], key))
}

// withoutKey drops each word that shares four characters in a row with the key. Servers echo keys, whole or in part.
func withoutKey(text, key string) string {
	words, run := strings.Fields(text), min(len(key), 4)
	for i, word := range words {
		for at := 0; run > 0 && at+run <= len(word); at++ {
			if strings.Contains(key, word[at:at+run]) {
				words[i] = "***"
				break
			}
		}
	}
	return strings.Join(words, " ")
}

func connectionError(err error) error {
	cause := modelapi.ConnectionError(err)
	if errors.Is(cause, modelapi.ErrNoResponse) && errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no reply within --model-timeout")
	}
	return cause
}
