package bench

import (
	"fmt"
	"net/http"
	"strings"
)

// telltaleLength is the length from which a piece of the token is hidden like the whole.
const telltaleLength = 8

func (o Options) credentials() http.Header {
	if o.Token == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + o.Token}}
}

// printable returns a short error without the token, which a server's reply may quote.
// It wraps nothing, so that the token can't be reached through it.
func (o Options) printable(err error) error {
	return fmt.Errorf("%.700s", hideToken(err.Error(), o.Token))
}

// hideToken also hides pieces, as a server may have cut the token short or escaped some of it.
func hideToken(text, token string) string {
	token = strings.TrimSpace(token)
	if token == "" {
		return text
	}
	width := min(len(token), telltaleLength)
	var shown strings.Builder
	hiddenUntil := 0
	for i := range len(text) {
		if i+width <= len(text) && strings.Contains(token, text[i:i+width]) {
			if i >= hiddenUntil {
				shown.WriteString("[token]")
			}
			hiddenUntil = i + width
		} else if i >= hiddenUntil {
			shown.WriteByte(text[i])
		}
	}
	return shown.String()
}
