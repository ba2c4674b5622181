package codegen

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A script is a suite of tests in Python. They run in one interpreter, against the solution in another.
type script struct {
	prompt    string   // if it is code that the solution completes
	functions []string // that the solution must define; the first is check's candidate
	reference string   // gives the tests its imports and helpers
	source    string
}

func (s *script) run(ctx context.Context, solution string) (v verdict, _ error) {
	c := candidate{load: loadRequest("gymd_candidate", s.prompt, s.functions[0], solution), allowance: answerBytes}
	defer c.stop()
	var failed failure
	if err := c.exchange(ctx, nil, nil); err != nil && !errors.As(err, &failed) {
		return v, err
	} else if err != nil && s.reference != "" { // with no reference, only the tests can show that the task is sound
		return verdict{Failure: string(failed)}, nil
	}

	called := false
	// relay gives the tests "=" and a value, or else why there is none.
	relay := func(call string) (reply string, _ error) {
		if called = true; failed == "" {
			c.allowance = answerBytes
			err := c.exchange(ctx, []string{"gymd_candidate.call_plain " + call}, func(got answer) {
				if reply = "=" + got.text; got.raised {
					reply = fmt.Sprintf("the solution raised %.200s", got.text)
				}
			})
			if err != nil && !errors.As(err, &failed) {
				return "", err
			}
		}
		return cmp.Or(string(failed), reply), nil
	}
	tests, err := newProcess(ctx)
	if err != nil {
		return v, err
	}
	defer tests.Close()
	functions, _ := json.Marshal(s.functions) // only strings
	res, err := tests.run(ctx,
		installCode+fmt.Sprintf("result = gymd_tests.run(ask, %q, %s, %q, %q)", s.prompt, functions, s.reference, s.source), relay)
	if err != nil {
		return v, err
	}
	if json.Unmarshal(res.Result, &v) != nil {
		v.Failure = fmt.Sprintf("%.200s", cmp.Or(res.Error, "they ended early"))
	}
	if !called { // so the solution had no part in it
		return v, fmt.Errorf("the task is broken: %s", cmp.Or(v.Failure, "its tests never called candidate or "+s.functions[0]))
	}
	if v.Failure != "" {
		v.Failure = "the tests failed: " + v.Failure
	}
	return v, nil
}
