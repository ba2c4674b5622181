package client

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An Option adjusts how a client connects.
type Option func(*settings)

type settings struct {
	header         http.Header
	tls            *tls.Config
	sessionID      string
	resumeWindow   time.Duration
	busyWindow     time.Duration
	stepTimeout    time.Duration
	silenceTimeout time.Duration
}

// WithHeader adds a header to every HTTP request, the WebSocket handshake included.
func WithHeader(name, value string) Option {
	return func(s *settings) { s.header.Add(name, value) }
}

// WithToken sends a bearer token.
func WithToken(token string) Option { return WithHeader("Authorization", "Bearer "+token) }

// WithTLS sets the TLS configuration, such as a private authority to trust.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.tls = config }
}

// WithSessionID makes [Dial] attach to a session that exists and has no socket, such as a fork.
func WithSessionID(id string) Option { return func(s *settings) { s.sessionID = id } }

// WithResumeWindow sets how long a [Client] tries to resume after a break. The default is two
// minutes. With zero it doesn't, and a session that it opened ends with its socket.
func WithResumeWindow(d time.Duration) Option { return func(s *settings) { s.resumeWindow = d } }

// WithBusyWindow sets how long a request is sent again while the server refuses it as busy.
// The default is an hour. With zero the first refusal is returned.
func WithBusyWindow(d time.Duration) Option { return func(s *settings) { s.busyWindow = d } }

// WithStepTimeout makes a [Client] and its vectors send d as timeout_s with each reset, step and
// truncation, in place of the server's own step timeout. Only gymd servers have this.
func WithStepTimeout(d time.Duration) Option { return func(s *settings) { s.stepTimeout = d } }

func newSettings(opts []Option) settings {
	s := settings{header: http.Header{}, resumeWindow: 2 * time.Minute, busyWindow: time.Hour, silenceTimeout: 30 * time.Second}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// httpClient returns a client with connections of its own, so that closing frees them.
func (s settings) httpClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls},
		// A redirect would carry the caller's headers to a server that it didn't name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A StatusError is an HTTP refusal, such as 404 for /ws on a server in production mode.
type StatusError struct {
	StatusCode int
	Detail     string // the server's explanation
}

// Error returns the status and the explanation.
func (e *StatusError) Error() string {
	return fmt.Sprintf("HTTP %d %s: %s", e.StatusCode, http.StatusText(e.StatusCode), e.Detail)
}

func statusError(status int, response io.Reader) error {
	body, _ := io.ReadAll(io.LimitReader(response, 1024)) // the status is enough
	explained := struct {
		Detail string `json:"detail"`
	}{strings.TrimSpace(string(body))}
	_ = jsonx.Unmarshal(body, &explained)
	return &StatusError{StatusCode: status, Detail: explained.Detail}
}
