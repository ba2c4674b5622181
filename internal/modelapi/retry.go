package modelapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// maxRetryAfter is the longest that a server may ask a retry to wait. If it asks for more, its response is final.
const maxRetryAfter = 2 * time.Minute

// retry returns nil if the response is final, and else the error that asks [backoff.Retry] for another try.
func (r Response) retry(ctx context.Context) error {
	passing := r.Status >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}, r.Status)
	advice := r.Header.Get("X-Should-Retry")
	longest := maxRetryAfter
	if deadline, ok := ctx.Deadline(); ok {
		longest = min(longest, time.Until(deadline))
	}
	switch wait, given := r.retryAfter(); {
	case advice == "false", !passing && advice != "true", given && wait > longest:
		return nil
	case given:
		return &backoff.RetryAfterError{Duration: wait}
	}
	return errors.New("the failure may pass")
}

// retryAfter returns how long the server has asked its client to wait, if it has.
func (r Response) retryAfter() (wait time.Duration, given bool) {
	number := func(header string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(r.Header.Get(header), 64)
		return time.Duration(min(n*float64(unit), math.MaxInt64/2)), (err == nil || errors.Is(err, strconv.ErrRange)) && n >= 0
	}
	if wait, ok := number("Retry-After-Ms", time.Millisecond); ok {
		return wait, true
	} else if wait, ok := number("Retry-After", time.Second); ok {
		return wait, true
	}
	date, err := http.ParseTime(r.Header.Get("Retry-After"))
	return max(time.Until(date), 0), err == nil
}

// StatusText names the status, and any wait that the server has asked for. It has none of the server's own words.
func (r Response) StatusText() string {
	text := fmt.Sprintf("HTTP %d %s", r.Status, http.StatusText(r.Status))
	if wait, given := r.retryAfter(); given && wait >= time.Second {
		text += fmt.Sprintf(" (retry after %v)", wait.Round(time.Second))
	}
	return text
}
