package mount

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/internal/mcpconn"
)

var startTimeout = time.Minute // tests shorten it

// An upstream is one process or session of a server.
type upstream struct {
	conn  *mcpconn.Conn
	id    string // the X-Session-Id of its handshake
	users atomic.Int32
	end   func() // has it closed in the background

	failed    atomic.Bool // no new episode is to share it
	abandoned atomic.Bool // a call that was given up may still be blocking it
	discarded atomic.Bool // a call has put it out of use, and its episodes are to get another
	leftovers leftovers
}

func (u *upstream) abandon(caller *binding) {
	u.abandoned.Store(true)
	u.leftovers.add(caller)
}

func (u *upstream) release() {
	if u.users.Add(-1) == 0 {
		u.end()
	}
}

// start returns an upstream with a new id and one user. Its handshake has the forwarded headers of ctx.
func (s *mounted) start(ctx context.Context) (_ *upstream, err error) {
	if err := s.outage.current(); err != nil {
		return nil, err
	}
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errLate)
	defer cancel()
	defer func() { s.outage.note(began, err, errors.Is(context.Cause(ctx), errLate)) }()
	u := &upstream{id: rand.Text()}
	u.users.Store(1)
	u.end, err = s.group.Start(ctx, func(ctx context.Context) (func(), error) {
		config, dir, err := s.prepare()
		if err == nil {
			u.conn, err = mcpconn.Dial(s.withEpisode(ctx, mcpconn.HeaderFrom(ctx), u.id), config)
		}
		stop := func() {
			if u.conn != nil {
				_ = u.conn.Close() // it is gone, whatever it said
			}
			if err := os.RemoveAll(dir); err != nil {
				s.log.Warn("an episode's directory could not be removed", "error", err)
			}
		}
		if err != nil {
			stop()
		}
		return stop, err
	})
	if err != nil {
		return nil, err
	}
	return u, nil
}

// prepare makes the [EpisodeDir] of a new upstream, if it needs one.
func (s *mounted) prepare() (config mcpconn.Config, dir string, err error) {
	config = mcpconn.Config{
		Command: s.Command, Dir: s.Dir, Env: s.Env, URL: s.URL, Header: s.Headers.Clone(),
		Secrets: s.Secrets, Transport: s.transport, PreferSession: true, Noise: s.noise,
	}
	for _, name := range s.ForwardHeaders {
		delete(config.Header, name) // it must not stand in for a caller's
	}
	if s.python != nil {
		config.Spawn = s.python.Spawn
	}
	if !s.usesEpisodeDir() {
		return config, "", nil
	}
	if dir, err = os.MkdirTemp("", "gymd-episode-"); err == nil && s.EpisodeFiles != "" {
		err = os.CopyFS(dir, os.DirFS(s.EpisodeFiles))
	}
	if err != nil {
		return config, dir, fmt.Errorf("making the episode's directory: %w", err)
	}
	fill := strings.NewReplacer(EpisodeDir, dir).Replace
	config.Command, config.Dir, config.Env = slices.Clone(s.Command), fill(s.Dir), maps.Clone(s.Env)
	for i, word := range config.Command {
		config.Command[i] = fill(word)
	}
	for name, value := range config.Env {
		config.Env[name] = fill(value)
	}
	return config, dir, nil
}
