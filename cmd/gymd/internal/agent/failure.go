package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
	"github.com/gymd-dev/gymd/internal/secret"
)

var (
	errContextFull     = errors.New("the prompt, the tools and --max-tokens don't fit the model's context")
	errUnreadableReply = errors.New("it could not parse the model's reply")

	// No API has a code for this that all servers use.
	parseFailure = regexp.MustCompile(`(?i)failed to parse (input at pos|tool call)|does not match the expected .{0,40}format|error parsing tool call|tool_use_failed`)
)

// unreadable reports whether the endpoint could not parse what its model wrote.
func unreadable(res modelapi.Response) bool {
	return (res.Refused() || res.Status == http.StatusInternalServerError) && parseFailure.Match(res.Body)
}

// failure takes what a request returned. It returns nil if a response came with status 200.
func (m *Model) failure(res modelapi.Response, err error) error {
	switch {
	case errors.Is(err, modelapi.ErrTimeout):
		return errors.New("no reply within --model-timeout")
	case err != nil, res.Status == http.StatusOK:
		return err
	case unreadable(res):
		return errUnreadableReply
	case res.ContextFull():
		return fmt.Errorf("%w%s", errContextFull, m.explanation(res))
	case res.Status == http.StatusUnauthorized, res.Status == http.StatusForbidden:
		return fmt.Errorf("HTTP %d %s: check GYMD_API_KEY", res.Status, http.StatusText(res.Status))
	}
	return fmt.Errorf("HTTP %d %s%s", res.Status, http.StatusText(res.Status), m.explanation(res))
}

// explanation is the message of an error in the body, if it has one, after a colon. Servers echo
// keys, whole or in part, so it drops each word that shares four characters in a row with the key.
func (m *Model) explanation(res modelapi.Response) string {
	var body object
	_ = jsonx.Unmarshal(res.Body, &body) // the status is enough
	message := cmp.Or(jsonx.Text(jsonx.Member(body["error"], "message")), body.text("error"), body.text("message"), body.text("detail"))
	if message == "" {
		return ""
	}
	words, key := strings.Fields(message[:min(len(message), 4096)]), secret.Pieces(m.config.APIKey, 4, "")
	for i, word := range words {
		if key.Replace(word) != word {
			words[i] = "***"
		}
	}
	return fmt.Sprintf(": %.300q", strings.Join(words, " "))
}
