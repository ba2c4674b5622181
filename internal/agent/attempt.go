package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3/option"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

const maxResponseBytes = 16 << 20

var (
	errContextFull     = errors.New("the prompt, the tools and --max-tokens don't fit the model's context")
	errUnreadableReply = errors.New("it could not parse the model's reply")

	// No API has codes for these that all servers use.
	overflow   = regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum model length|max_model_len|(prompt|input|string) (is )?too long`)
	unreadable = regexp.MustCompile(`(?i)failed to parse (input at pos|tool call)|does not match the expected .{0,40}format|error parsing tool call|tool_use_failed`)
)

// An attempt is the last response to a request, as it came. Compatible servers
// don't all shape errors as the SDK expects, and its own errors quote them whole.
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
	if a.unreadable() {
		res.Header.Set("X-Should-Retry", "false") // that would give the policy a second try
	}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

func (a *attempt) refused() bool {
	return a.status == http.StatusBadRequest || a.status == http.StatusUnprocessableEntity
}

func (a *attempt) unreadable() bool {
	return (a.refused() || a.status == http.StatusInternalServerError) && unreadable.Match(a.body)
}

// failure returns nil if a response came with status 200. err is the SDK's.
func (a *attempt) failure(ctx context.Context, err error, key string) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case a.status == 0:
		return connectionError(err)
	case a.status == http.StatusOK:
		return nil
	case a.unreadable():
		return errUnreadableReply
	case a.status == http.StatusRequestEntityTooLarge, a.refused() && overflow.Match(a.body):
		return errContextFull
	case a.status == http.StatusUnauthorized, a.status == http.StatusForbidden:
		return fmt.Errorf("HTTP %d %s: check GYMD_API_KEY", a.status, http.StatusText(a.status))
	}
	return fmt.Errorf("HTTP %d %s%s", a.status, http.StatusText(a.status), a.explanation(key))
}

// explanation is the message of an error in the body, if it has one, after a colon.
func (a *attempt) explanation(key string) string {
	var body, inner object
	_ = jsonx.Unmarshal(a.body, &body) // the status is enough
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

// connectionError keeps only causes that can't quote a response.
func connectionError(err error) error {
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no reply within --model-timeout")
	}
	return errors.New("the response was missing, cut off, too large or not HTTP")
}
