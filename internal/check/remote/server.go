package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/internal/wire"
)

const maxBody = 32 << 20

// A Server is one environment on a server of OpenEnv's protocol, as a trainer reaches it.
type Server struct {
	URL   string // the base URL, which holds no secret
	token string
}

// NewServer checks a base URL, which may end in /ws. The token may be empty.
func NewServer(baseURL, token string) (Server, error) {
	u, err := wire.BaseURL(baseURL, "/ws")
	// A query could attach every session to the same episode, and a password would be printed.
	if err != nil || u.RawQuery != "" || u.User != nil {
		return Server{}, errors.New("the server's URL must look like http://127.0.0.1:8000/catch, with no query or password")
	}
	return Server{u.Scheme + "://" + u.Host + u.EscapedPath(), token}, nil
}

// Options returns what a client needs to reach the server.
func (s Server) Options() []client.Option {
	if s.token == "" {
		return nil
	}
	return []client.Option{client.WithToken(s.token)}
}

// Fetch returns the body of a route. A status other than 200 is a [*client.StatusError].
func (s Server) Fetch(ctx context.Context, method, route, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.URL+route, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	// A redirect would take the token to a server that the user didn't name.
	direct := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := direct.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, &client.StatusError{StatusCode: res.StatusCode, Detail: cmp.Or(likelyCauses[res.StatusCode], "the request was refused")}
	}
	return io.ReadAll(io.LimitReader(res.Body, maxBody))
}

// likelyCauses stand in for a response's text, which could echo the token.
var likelyCauses = map[int]string{
	http.StatusUnauthorized: "this needs the trainers' token",
	http.StatusForbidden:    "this needs the trainers' token",
	http.StatusNotFound:     "the URL is wrong, or the server is in production mode",
}
