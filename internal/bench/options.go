package bench

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// EchoAction is the default action.
const EchoAction = `{"type":"call_tool","tool_name":"echo_message","arguments":{"message":"` + Placeholder + `"}}`

// Options describe a run. Start from [Defaults].
type Options struct {
	URL         string // the server's base URL
	Token       string // a bearer token, or empty
	Scenario    string
	Action      string // JSON, which may hold the Placeholder
	Connections int
	BatchSize   int // the sessions of each connection, in the Batch scenario
	Duration    time.Duration
	Timeout     time.Duration // for one connection attempt or one reply

	// OnStart and OnFinish, if set, are called just before and after the part of the run
	// that is measured, so that a caller can read the server's CPU time or memory.
	OnStart, OnFinish func()
}

// Defaults returns the options that load the echo environment of a plain gymd serve.
func Defaults() Options {
	return Options{
		URL:         "http://127.0.0.1:8000",
		Scenario:    Steps,
		Action:      EchoAction,
		Connections: 64,
		BatchSize:   64,
		Duration:    5 * time.Second,
		Timeout:     30 * time.Second,
	}
}

func (o Options) resolve() (*url.URL, Scenario, error) {
	base, urlErr := wire.BaseURL(o.URL, "/ws", "/mcp") // gymd serve prints those
	scenario, scenarioErr := scenarioNamed(o.Scenario)
	errs := []error{urlErr, scenarioErr}
	if err := jsonx.Members([]byte(o.Action), func(_, _ []byte) {}); err != nil {
		errs = append(errs, fmt.Errorf("the action must be a JSON object: %w", err))
	}
	if !fitsHeader(o.Token) {
		errs = append(errs, errors.New("the token must be printable ASCII"))
	}
	if o.Connections < 1 {
		errs = append(errs, errors.New("there must be at least 1 connection"))
	}
	if o.BatchSize < 1 || o.BatchSize > wire.MaxBatch {
		errs = append(errs, fmt.Errorf("the batch size must be 1 to %d", wire.MaxBatch))
	}
	if o.Duration <= 0 || o.Timeout <= 0 {
		errs = append(errs, errors.New("the duration and the timeout must be above 0"))
	}
	return base, scenario, errors.Join(errs...)
}
