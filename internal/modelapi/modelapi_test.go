package modelapi_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/modelapi"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The clock is synctest's, which starts at midnight on 1 January 2000.
func TestWhatIsRetriedAndAfterHowLong(t *testing.T) {
	for _, c := range []struct {
		status      int
		header      string
		tries       int
		least, most float64 // seconds in all
	}{
		{400, "Retry-After: 1", 1, 0, 0},
		{408, "", 7, 17.625, 23.5},
		{409, "Retry-After: soon", 7, 17.625, 23.5},
		{429, "Retry-After: 120", 7, 720, 720},
		{429, "Retry-After: 121", 1, 0, 0},
		{429, "Retry-After: 1e999", 1, 0, 0},
		{429, "Retry-After: NaN", 7, 17.625, 23.5},
		{503, "Retry-After: Sun, 02 Jan 2000 00:00:00 GMT", 1, 0, 0},
		{503, "Retry-After-Ms: 500", 7, 3, 3},
		{503, "Retry-After: Sat, 01 Jan 2000 00:00:30 GMT", 7, 30, 30},
		{500, "X-Should-Retry: false", 1, 0, 0},
		{400, "X-Should-Retry: true", 7, 17.625, 23.5},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries, start := 0, time.Now()
			name, value, _ := strings.Cut(c.header, ": ")
			client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
				tries++
				body, _ := io.ReadAll(r.Body)
				assert.Equal(t, `/v1/responses {"model":"m"}`, r.URL.Path+" "+string(body))
				return &http.Response{StatusCode: c.status, Header: http.Header{name: {value}}, Body: http.NoBody}, nil
			})}
			endpoint := modelapi.Endpoint{BaseURL: "http://127.0.0.1/v1/", Client: client, Retries: 6}
			res, err := endpoint.Post(t.Context(), "responses", map[string]string{"model": "m"})
			require.NoError(t, err)
			assert.Equal(t, c.status, res.Status)
			assert.Equal(t, c.tries, tries, c)
			assert.InDelta(t, (c.least+c.most)/2, time.Since(start).Seconds(), (c.most-c.least)/2, c)
		})
	}
}
