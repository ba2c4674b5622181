package codegen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// A testCase is a request for the solution, and the answer that the task expects.
type testCase struct{ request, want string }

// A caseList is a suite that is only data. The server compares the answers itself, so it needs one process.
type caseList struct {
	loader     string // the Python module that loads the solution
	entryPoint string
	cases      []testCase
	matches    func(got, want string) bool

	// isolated is how many of the first cases get a process each. The rest share one, since the
	// sandbox's clock misses the start of a process and any brief sleep in it.
	isolated int
}

func (l *caseList) run(ctx context.Context, solution string) (verdict, error) {
	c := candidate{load: loadRequest(l.loader, "", l.entryPoint, solution), allowance: answerBytes}
	for _, test := range l.cases {
		c.allowance += 1024 + 16*len(test.want) // room for an exception, or for the same value spelled longer
	}
	v := verdict{Total: len(l.cases)}
	for start := 0; start < len(l.cases); {
		end := len(l.cases)
		if start < l.isolated {
			end = start + 1
		}
		err := l.runInOneProcess(ctx, &c, start, end, &v)
		failed, ok := errors.AsType[failure](err)
		if err != nil && !ok {
			return v, err
		}
		v.Failure = cmp.Or(v.Failure, string(failed))
		if c.unloadable || c.timeShare >= 1 || c.allowance < 0 || ctx.Err() != nil {
			v.Failure = cmp.Or(v.Failure, string(errTooSlow))
			break
		}
		start = end
	}
	return v, nil
}

func (l *caseList) runInOneProcess(ctx context.Context, c *candidate, next, end int, v *verdict) error {
	defer c.stop()
	var requests []string
	for _, test := range l.cases[next:end] {
		requests = append(requests, test.request)
	}
	return c.exchange(ctx, requests, func(got answer) {
		test := l.cases[next]
		next++
		if !got.raised && l.matches(got.text, test.want) {
			v.Passed++
		} else if v.Failure == "" {
			v.Failure = fmt.Sprintf("test %d of %d failed: %s", next, len(l.cases), test.explain(got))
		}
	})
}

func (t testCase) explain(got answer) string {
	_, input, _ := strings.Cut(t.request, " ")
	if got.raised {
		return fmt.Sprintf("%#.100q raised %.200s", input, got.text)
	}
	return fmt.Sprintf("%#.100q gave %#.100q, not %#.100q", input, got.text, t.want)
}
