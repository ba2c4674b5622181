package check

import "strings"

// differenceAdvice has the usual causes of a difference between two plays of a Python environment.
var differenceAdvice = map[string]string{
	determinism: "gymd seeds random and numpy.random at each reset. Look for what that misses: random.Random() or default_rng() " +
		"with no seed, uuid4, the time, or a native library. Give reset a seed argument, and draw from that.",
	isolation:   "Each session has its own process, so look for a file, a port or a service that they share.",
	resetClears: "Look for an attribute, a global or a generator that is set only in __init__ or at import, and set it in reset.",
	badActions:  "Make step raise before it changes anything.",
}

// advice says what usually mends a finding in a Python environment. It may be empty.
func (c *checker) advice(v violation) string {
	switch {
	case !c.target.isPython:
		return ""
	case v.topic == repliesDiffer:
		return differenceAdvice[v.check]
	case strings.Contains(v.message, "Traceback") || strings.Contains(v.message, `File "`):
		return "If this exception is how step rejects an illegal move, name its class with --illegal-move."
	}
	return ""
}
