package driver

import "errors"

// FindError returns the first E in err's tree that matches, or else the zero E.
// errors.As would stop at the first E, and so miss a fault that a refusal is joined with.
func FindError[E error](err error, matches func(E) bool) (found E, ok bool) {
	if e, is := err.(E); is && matches(e) { //nolint:errorlint // this is the walk
		return e, true
	}
	if joined, is := err.(interface{ Unwrap() []error }); is {
		for _, part := range joined.Unwrap() {
			if found, ok = FindError(part, matches); ok {
				return found, true
			}
		}
	}
	if inner := errors.Unwrap(err); inner != nil {
		return FindError(inner, matches)
	}
	return found, false
}
