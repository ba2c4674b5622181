package bench

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/internal/secret"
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

func hideToken(text, token string) string {
	return secret.Pieces(strings.TrimSpace(token), telltaleLength, "[token]").Replace(text)
}
