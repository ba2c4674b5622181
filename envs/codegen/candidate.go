package codegen

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// A failure is something that a solution did, after which it gets no more tests.
// Any other error is a fault.
type failure string

func (f failure) Error() string { return string(f) }

const (
	errForged   = failure("the solution forged a message")
	errTooLarge = failure("the solution's answer is too large")
	errTooSlow  = failure("the solution passed the time limit for all its tests together")
)

const (
	partBytes   = 1 << 16 // the least that a part of a long answer holds
	answerBytes = 1 << 20 // what answers may take beyond the size that the tests expect
)

// A candidate is a solution in its interpreter. It is sent inputs, and never what the tests expect.
// See python/gymd_candidate.py for the messages. The solution can forge an answer, but gains
// nothing: it could as well have returned the value.
type candidate struct {
	load string // the first request of each process

	// The server's time with an answer is on no clock, so their size is bounded instead.
	allowance int

	process    *process
	unloadable bool
	timeShare  float64 // by the sandbox's clock, which leaves out waiting for a core
}

// loadRequest holds nothing of the task that the agent has not seen.
func loadRequest(module, prompt, entryPoint, solution string) string {
	text, _ := json.Marshal([]string{prompt, entryPoint, solution}) // only strings
	return module + ".load " + string(text)
}

// An answer is what a request returned or, if raised is set, its exception.
type answer struct {
	text   string
	raised bool
}

// exchange passes the answer to each request to receive, and starts a process if there is none.
// Between exchanges the solution is paused, threads and all.
func (c *candidate) exchange(ctx context.Context, requests []string, receive func(answer)) (err error) {
	talk := conversation{candidate: c, requests: append(requests, ""), receive: receive}
	code := "gymd_candidate.serve(ask)"
	if c.process == nil {
		if c.process, err = newProcess(ctx); err != nil {
			return err
		}
		code = installCode + code
		talk.requests, talk.loading = append([]string{c.load}, talk.requests...), true
	}
	res, err := c.process.run(ctx, code, talk.reply)
	c.timeShare += res.TimeShare
	switch {
	case err != nil:
		return err
	case res.ExitCode != 0 || len(talk.requests) > 0:
		return failure(fmt.Sprintf("the solution gave no answer (exit code %d): %.200s", res.ExitCode, res.Error))
	case c.timeShare > 1:
		return errTooSlow
	}
	return nil
}

// stop ends the process. The next exchange starts another.
func (c *candidate) stop() {
	if c.process != nil {
		_ = c.process.Close() // nothing depends on it
		c.process = nil
	}
}

// A conversation is the state of one exchange.
type conversation struct {
	*candidate
	requests []string // yet to be sent; the last is "", which ends the exchange
	receive  func(answer)

	loading, begun bool
	parts          strings.Builder
}

// reply takes a message of the solution's process, and returns the next request.
func (c *conversation) reply(message string) (string, error) {
	if c.allowance -= len(message); c.allowance < 0 {
		return "", errTooLarge
	}
	switch {
	case !c.begun:
		c.begun = true
	case len(c.requests) == 0 || message == "":
		return "", errForged
	case message[0] == '+' && len(message) > partBytes:
		c.parts.WriteString(message[1:])
		return "", nil
	case message[0] != '=' && message[0] != '!':
		return "", errForged
	case c.loading && message[0] == '!':
		c.unloadable = true
		return "", failure(fmt.Sprintf("the solution did not load: %.200s", message[1:]))
	case c.loading:
		c.loading = false
	default:
		c.receive(answer{c.parts.String() + message[1:], message[0] == '!'})
		c.parts.Reset()
	}
	next := c.requests[0]
	c.requests = c.requests[1:]
	return next, nil
}
