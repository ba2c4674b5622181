// Package modelapi sends the requests of the judge and the agent loop to an OpenAI-compatible endpoint.
// It keeps the key to that endpoint, and reads no key or header from the process's variables.
package modelapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/gymd-dev/gymd/internal/cmdline/version"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// An Endpoint is safe for concurrent use.
type Endpoint struct {
	BaseURL  string
	Key      string // may be empty
	Client   *http.Client
	Retries  int                 // after a lost connection, 408, 409, 429 or 5xx
	MaxBytes int64               // of a response
	NoRetry  func(Response) bool // optional: picks more responses that are final

	limitName atomic.Pointer[string] // the only one that the endpoint takes, once it has refused the other
}

// NewClient returns a client that sends requests to baseURL through transport, and follows no redirect.
func NewClient(baseURL string, transport *http.Transport) *http.Client {
	transport.ForceAttemptHTTP2 = true
	if strings.HasPrefix(baseURL, "https:") { // over plain HTTP a proxy would read the key
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Check refuses a base URL or a key that can't be used. Its errors have the names under which
// the user gave them, and never the values, as either could be a secret in the wrong place.
func Check(baseURL, urlName, key, keyName string) error {
	switch u, err := url.Parse(baseURL); {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return fmt.Errorf("%s must be an http or https URL", urlName)
	case u.User != nil || u.RawQuery != "":
		return fmt.Errorf("%s must have no user, password or query: put a key in %s", urlName, keyName)
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the API key must be printable ASCII with no white space")
	}
	return nil
}

// The errors of [Endpoint.Post] that stand for causes which could quote a response.
var (
	ErrNoResponse = errors.New("the response was missing, cut off, too large or not HTTP")
	ErrTimeout    = errors.New("no reply within the client's timeout")
)

// Post sends request as JSON to a route such as "responses". It returns the last response, whatever
// its status, or an error if none came whole. No error holds anything that the server sent.
func (e *Endpoint) Post(ctx context.Context, route string, request any) (Response, error) {
	body, err := jsonx.Marshal(request)
	if err != nil {
		return Response{}, err
	}
	// The pauses are those of OpenAI's clients: 0.5 seconds, doubling up to 8, less up to a quarter.
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Second * 7 / 16, MaxInterval: 7 * time.Second, Multiplier: 2, RandomizationFactor: 1.0 / 7}
	res, err := backoff.Retry(ctx, func() (Response, error) {
		res, err := e.send(ctx, route, body)
		if err == nil && (e.NoRetry == nil || !e.NoRetry(res)) {
			err = res.retry(ctx)
		}
		return res, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(uint(e.Retries)+1), backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil {
		return Response{}, ctx.Err()
	} else if res.Status == 0 {
		return Response{}, connectionError(err)
	}
	return res, nil
}

// send reads the whole body, so that one which is cut off is tried again.
func (e *Endpoint) send(ctx context.Context, route string, body []byte) (Response, error) {
	target, err := url.JoinPath(e.BaseURL, route)
	if err != nil {
		return Response{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"gymd/" + version.String()}}
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	res, err := e.Client.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer res.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, res.Body, e.MaxBytes))
	if err != nil {
		return Response{}, err
	}
	return newResponse(res.StatusCode, res.Header, data), nil
}

func connectionError(err error) error {
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrTimeout
	}
	return ErrNoResponse
}
