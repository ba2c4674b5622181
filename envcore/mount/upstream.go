package mount

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/internal/mcpconn"
)

const startTimeout = time.Minute

var (
	errClosed      = errors.New("the mount is closed")
	errEpisodeOver = errors.New("the episode is over")
)

// An upstream is one process or session of a server.
type upstream struct {
	conn   *mcpconn.Conn
	id     string // the X-Session-Id of its handshake, if it came from the pool
	users  atomic.Int32
	spoilt atomic.Bool
	end    context.CancelFunc // has it closed in the background
}

func (u *upstream) usable() bool { return !u.spoilt.Load() && !u.conn.Ended() }

func (u *upstream) release() {
	if u.users.Add(-1) == 0 {
		u.end()
	}
}

// A crew is all the upstreams of a Mount, from their start until they are gone.
type crew struct {
	life context.Context
	end  context.CancelFunc
	mu   sync.Mutex // orders joining and dismissing
	all  sync.WaitGroup
}

func newCrew() *crew {
	c := new(crew)
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

func (c *crew) join() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.all.Add(1)
	return true
}

func (c *crew) dismiss() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.all.Wait()
}

// start returns an upstream with one user.
func (p *pool) start(ctx context.Context) (*upstream, error) {
	if !p.crew.join() {
		return nil, errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(p.crew.life, cancel)()

	u := new(upstream)
	config, dir, err := p.prepare()
	if err == nil {
		u.conn, err = mcpconn.Dial(ctx, config)
	}
	cleanUp := func() {
		if err := os.RemoveAll(dir); err != nil {
			p.log.Warn("an episode's directory could not be removed", "error", err)
		}
		p.crew.all.Done()
	}
	if err != nil {
		if cleanUp(); p.crew.life.Err() != nil {
			return nil, errClosed
		}
		return nil, err
	}
	u.users.Store(1)
	life, end := context.WithCancel(p.crew.life)
	u.end = end
	context.AfterFunc(life, func() {
		_ = u.conn.Close() // it is gone, whatever it said
		cleanUp()
	})
	return u, nil
}

// prepare makes the [EpisodeDir] of a new upstream, if it needs one.
func (p *pool) prepare() (config mcpconn.Config, dir string, err error) {
	s := p.server
	config = mcpconn.Config{
		Command: s.Command, Dir: s.Dir, Env: s.Env, URL: s.URL, Header: s.fixedHeader(),
		Secrets: s.Secrets, Transport: p.transport, PreferSession: true,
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

// withEpisode has the requests for ctx carry header, which it takes over, and an episode's id.
func withEpisode(ctx context.Context, header http.Header, id string) context.Context {
	header.Set(episodeHeader, id)
	return mcpconn.WithHeader(ctx, header)
}
