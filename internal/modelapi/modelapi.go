// Package modelapi is what the judge and the agent loop share in talking to an
// OpenAI-compatible endpoint: keeping the key to that endpoint, and out of errors.
package modelapi

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
)

// NewClient returns a client that sends requests to baseURL through transport, and follows no redirect.
func NewClient(baseURL string, transport *http.Transport) *http.Client {
	transport.ForceAttemptHTTP2 = true
	if strings.HasPrefix(baseURL, "https:") { // over plain HTTP a proxy would read the key
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// An Attempt is the last response to a request, as it came. Compatible servers
// don't all shape errors as the SDK expects, and its own errors quote them whole.
type Attempt struct {
	Status int // 0 unless the whole response came
	Body   []byte
}

// Record sends req, as a middleware of the SDK. It reads the body within the attempt,
// so that the SDK retries one that is cut off.
func (a *Attempt) Record(req *http.Request, next func(*http.Request) (*http.Response, error), maxBytes int64) (*http.Response, error) {
	*a = Attempt{}
	res, err := next(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, res.Body, maxBytes))
	_ = res.Body.Close()
	if err != nil {
		return nil, err
	}
	*a = Attempt{res.StatusCode, body}
	res.Body = io.NopCloser(bytes.NewReader(body))
	return res, nil
}

// Refused reports whether the endpoint found fault with what the request holds.
func (a *Attempt) Refused() bool {
	return a.Status == http.StatusBadRequest || a.Status == http.StatusUnprocessableEntity
}

// ErrNoResponse stands for each cause that could quote a response.
var ErrNoResponse = errors.New("the response was missing, cut off, too large or not HTTP")

// ConnectionError says why an attempt has no status. err is the SDK's.
func ConnectionError(err error) error {
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	}
	return ErrNoResponse
}
