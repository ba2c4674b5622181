package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/check/remote"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// Remote is an environment on a server of OpenEnv's protocol. The token may be empty.
// timeout bounds each request. Zero means two minutes, or no limit for an episode's requests to a gymd server.
func Remote(ctx context.Context, baseURL, token string, timeout time.Duration) (*Target, error) {
	server, err := remote.NewServer(baseURL, token)
	if err != nil {
		return nil, err
	}
	r := remoteEnv{server, cmp.Or(timeout, 2*time.Minute), timeout == 0}
	var schemas struct {
		Action json.RawMessage `json:"action"`
	}
	var metadata struct {
		Name        string `json:"name"`
		Version     string `json:"version"`
		Description string `json:"description"`
	}
	var splits []struct {
		Name string `json:"name"`
	}
	if err := r.ask(ctx, "/schema", nil, &schemas); err != nil {
		return nil, err
	}
	if err := r.ask(ctx, "/metadata", nil, &metadata); err != nil && !absent(err) {
		return nil, err
	}
	// This route is gymd's. OpenEnv has its own under the environment's name,
	// and leaves it to each environment which reset options name a task.
	if err := r.ask(ctx, "/splits", nil, &splits); err != nil && !absent(err) {
		return nil, err
	}
	t := &Target{
		name: cmp.Or(metadata.Name, server.URL), version: metadata.Version, description: metadata.Description,
		url: server.URL, actionSchema: schemas.Action, open: r.open, size: r.size, task: r.task,
	}
	for _, s := range splits {
		t.tasks.Splits = append(t.tasks.Splits, envcore.Split{Name: s.Name})
	}
	return t, nil
}

type remoteEnv struct {
	remote.Server
	timeout   time.Duration
	byDefault bool // the user set no timeout
}

// ask posts the body, or gets the route if there is none.
func (r remoteEnv) ask(ctx context.Context, route string, body map[string]any, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	method, data := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		data, _ = jsonx.Marshal(body) // text and numbers
	}
	data, err := r.Fetch(ctx, method, route, string(data))
	if err == nil {
		err = jsonx.Unmarshal(data, reply)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", route, err)
	}
	return nil
}

// absent reports whether a server has said that it lacks a route.
func absent(err error) bool {
	e, ok := errors.AsType[*client.StatusError](err)
	return ok && (e.StatusCode == http.StatusNotFound || e.StatusCode == http.StatusNotImplemented)
}

func (r remoteEnv) size(ctx context.Context, s envcore.Split) (int, error) {
	var count struct {
		Tasks int `json:"num_tasks"`
	}
	err := r.ask(ctx, "/num_tasks", map[string]any{"split": s.Name}, &count)
	return count.Tasks, err
}

func (r remoteEnv) task(ctx context.Context, s envcore.Split, index int) (task any, err error) {
	err = r.ask(ctx, "/task", map[string]any{"split": s.Name, "index": index}, &task)
	return task, err
}

func (r remoteEnv) open(ctx context.Context) (session, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	c, err := client.DialTyped[json.RawMessage, json.RawMessage, json.RawMessage](ctx, r.URL+"/ws", r.Options()...)
	if err != nil {
		return session{}, err
	}
	// gymd ends a hung step itself, and may queue a sound one for long. OpenEnv's server would wait for ever.
	_, err = c.Session(ctx)
	unlimited := r.byDefault && err == nil
	return session{c, func(ctx context.Context, op engine.Op, data any) (result, error) {
		if !unlimited {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, r.timeout)
			defer cancel()
		}
		switch op {
		case engine.OpReset:
			return c.Reset(ctx, data)
		case engine.OpStep:
			return c.Step(ctx, data.(json.RawMessage))
		default:
			end, err := c.Truncate(ctx, data.(wire.TruncateRequest).Reason)
			return result{Reward: end.Reward, Metadata: end.Metadata}, err
		}
	}}, nil
}
