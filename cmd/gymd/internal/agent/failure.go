package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/modelapi"
	"github.com/gymd-dev/gymd/internal/secret"
)

var (
	errContextFull     = errors.New("the prompt, the tools and --max-tokens don't fit the model's context")
	errUnreadableReply = errors.New("it could not parse the model's reply")
)

// failure takes what a request returned. It returns nil if a response came that tells of no error.
func (m *Model) failure(res modelapi.Response, err error) error {
	switch {
	case errors.Is(err, modelapi.ErrTimeout):
		return errors.New("no reply within --model-timeout")
	case err != nil:
		return err
	case res.Unreadable():
		return errUnreadableReply
	case res.OK():
		return nil
	case res.ContextFull():
		return fmt.Errorf("%w%s", errContextFull, m.explanation(res))
	case res.Status == http.StatusOK:
		return errors.New("the response holds an error" + m.explanation(res))
	case res.Status == http.StatusUnauthorized, res.Status == http.StatusForbidden:
		return errors.New(res.StatusText() + ": check GYMD_API_KEY")
	}
	return errors.New(res.StatusText() + m.explanation(res))
}

var stops = map[modelapi.Ending]string{
	modelapi.Finished: "", modelapi.OutOfTokens: StopMaxTokens, modelapi.OutOfContext: StopContextFull,
	modelapi.Filtered: StopFiltered, modelapi.Repeating: StopRepetition,
}

// stop returns why a reply is not whole, if it isn't. An ending that may be the endpoint's failure is an error.
func (m *Model) stop(res modelapi.Response) (string, error) {
	ending, reason := res.Ending()
	if stop, known := stops[ending]; known {
		return stop, nil
	} else if reason == "" {
		return "", errors.New("the response has no finished reply" + m.explanation(res))
	}
	return "", errors.New("the reply ended for a reason that is not known to be the model's" + m.quoted(reason))
}

// explanation is the message of an error in the body, if it has one, after a colon.
func (m *Model) explanation(res modelapi.Response) string {
	var body object
	_ = jsonx.Unmarshal(res.Body, &body) // the status is enough
	return m.quoted(cmp.Or(res.ErrorMember().Get("message").String(), res.ErrorMember().String(), body.text("error"), body.text("message"), body.text("detail")))
}

// quoted puts an endpoint's words after a colon. Servers echo keys, whole or in
// part, so it drops each word that shares four characters in a row with the key.
func (m *Model) quoted(message string) string {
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
