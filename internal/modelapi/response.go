package modelapi

import (
	"encoding/json"
	"errors"
	"math"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tidwall/gjson"
)

// A Response is an endpoint's answer, as it came.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// JSON returns the body, or an empty result unless it is JSON and is labelled so. Its members are read by path,
// since compatible servers differ in the ones that they send and in their types.
func (r Response) JSON() gjson.Result {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if (kind != "application/json" && !strings.HasSuffix(kind, "+json")) || !json.Valid(r.Body) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(r.Body)
}

// Refused reports whether the endpoint found fault with what the request holds.
func (r Response) Refused() bool {
	return r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity
}

// Overflow matches the ways in which servers say that a prompt doesn't fit. They share no code for it.
var Overflow = regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum model length|max_model_len|(prompt|input|string) (is )?too long`)

// ContextFull reports whether the request was too long for the model.
func (r Response) ContextFull() bool {
	return r.Status == http.StatusRequestEntityTooLarge || r.Refused() && Overflow.Match(r.Body)
}

var vagueOverflow = regexp.MustCompile(`(?i)too long|too many tokens`)

// MayBeContextFull also takes words that servers use for timeouts and rate limits as well.
// It is for a caller that tells these apart by sending a shorter request.
func (r Response) MayBeContextFull() bool {
	return r.ContextFull() || r.Refused() && vagueOverflow.Match(r.Body)
}

// maxRetryAfter is the longest that a server may ask a retry to wait. If it asks for more, its response is final.
const maxRetryAfter = 2 * time.Minute

// retry returns nil if the response is final, and else the error that asks [backoff.Retry] for another try.
func (r Response) retry() error {
	passing := r.Status >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, r.Status)
	advice := r.Header.Get("X-Should-Retry")
	switch seconds, given := r.retryAfter(); {
	case advice == "false", !passing && advice != "true", seconds > maxRetryAfter.Seconds():
		return nil
	case given:
		return &backoff.RetryAfterError{Duration: time.Duration(seconds * float64(time.Second))}
	}
	return errors.New("the failure may pass")
}

func (r Response) retryAfter() (seconds float64, given bool) {
	number := func(header string) (float64, bool) {
		n, err := strconv.ParseFloat(r.Header.Get(header), 64)
		return n, err == nil && n >= 0 && !math.IsInf(n, 0)
	}
	if ms, ok := number("Retry-After-Ms"); ok {
		return ms / 1000, true
	} else if seconds, ok := number("Retry-After"); ok {
		return seconds, true
	}
	date, err := http.ParseTime(r.Header.Get("Retry-After"))
	return max(time.Until(date).Seconds(), 0), err == nil
}
