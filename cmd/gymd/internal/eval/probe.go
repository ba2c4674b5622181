package eval

import (
	"context"
	"fmt"
	"slices"
)

// The settings of a results file cover the environment's tools, so these must be listed before any episode is played.
// A server with a store keeps every episode that is reset, so the listing takes no episode of its own where it can do without.

// open learns how the environment is played, and opens the results file. It may also
// return an episode for the first pending sample, which is reset and otherwise untouched.
func (p *plan) open(ctx context.Context, path string) (results *resultsFile, first *episode, err error) {
	if results = p.resumeWithNoReset(ctx, path); results != nil {
		return results, nil, nil
	}
	e, task, err := p.probe(ctx)
	if err != nil {
		return nil, nil, err
	}
	err = p.learnTools(ctx, e)
	for name := range p.Reset {
		if slices.Contains(e.ignoredOptions, any(name)) {
			err = fmt.Errorf("--reset: %s has no option %.60q", p.Environment, name)
		}
	}
	if err == nil {
		results, err = openResults(path, p.Settings)
	}
	if err == nil && !e.disturbed {
		if pending := results.pending(); len(pending) > 0 && pending[0].Task == task {
			return results, e, nil
		}
	}
	_ = e.session.Close() // it has served its purpose
	return results, nil, err
}

// resumeWithNoReset opens a file that was made with the tools that a server lists before any reset. It
// returns nil if anything stands in the way, as the tools may depend on the episode, and leaves that to probe.
func (p *plan) resumeWithNoReset(ctx context.Context, path string) *resultsFile {
	if p.URL == "" || !hasHeader(path) {
		return nil
	}
	s, err := p.target.open(ctx)
	if err != nil {
		return nil
	}
	defer s.Close()
	if p.learnTools(ctx, &episode{session: s}) != nil {
		return nil
	}
	results, _ := openResults(path, p.Settings) // a file with other settings is left as it is
	return results
}

// probe starts an episode of one of the first tasks, to see its tools and whether it takes the reset's options.
func (p *plan) probe(ctx context.Context) (e *episode, task int, err error) {
	for task = range min(len(p.tasks), 3) { // one task's fault must not stop the run
		if e, err = p.target.startWithRoom(ctx, p.resetOptions(p.tasks[task]), func() bool { return false }); err == nil || refusal(err) != nil {
			break
		}
	}
	return e, task, err
}

func (p *plan) learnTools(ctx context.Context, e *episode) (err error) {
	e.tools, err = e.listTools(ctx)
	if p.style = styleOf(e.tools, p.target.actionSchema); p.style == noTools {
		e.tools = observeAndAct(p.target.actionSchema)
	}
	p.Definition = digest(p.target.Source, e.tools)
	return err
}
