package mount

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/mcpconn"
)

const (
	defaultPoolSize = 4
	maxHandshakes   = 32 // at a time, with one URL
	pingTimeout     = 2 * time.Second
)

// A pool hands out the upstreams of one server.
type pool struct {
	server    *Server
	crew      *crew
	log       *slog.Logger
	transport mcpconn.Transport // as the survey found it

	ready    chan *upstream
	places   chan struct{} // has a token for each upstream that is ready or is being started for the pool
	starting chan struct{} // has a token for each start under way

	shared chan *upstream // holds the shared upstream or nil, except while an episode is taking it
}

func newPool(s *Server, crew *crew, log *slog.Logger) *pool {
	size, starts := cmp.Or(min(max(s.PoolSize, 0), maxPoolSize), defaultPoolSize), maxHandshakes
	if s.Shared || len(s.ForwardHeaders) > 0 {
		size = 0
	}
	if s.URL == "" {
		starts = max(2, runtime.GOMAXPROCS(0))
	}
	return &pool{
		server: s, crew: crew, log: log,
		ready: make(chan *upstream, size), places: make(chan struct{}, size), starting: make(chan struct{}, starts),
		shared: make(chan *upstream, 1),
	}
}

// survey starts the first upstream, and reads its tools.
func (p *pool) survey(ctx context.Context) ([]*mcp.Tool, error) {
	s, id := p.server, rand.Text()
	ctx, cancel := context.WithTimeout(withEpisode(ctx, s.pick(s.Headers), id), startTimeout)
	defer cancel()
	u, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := u.conn.Tools(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the tools: %w", err)
	}
	u.id, p.transport = id, u.conn.Transport()
	p.log.Info("mounted an MCP server", "transport", p.transport, "revision", u.conn.Revision(), "tools", len(tools), "shared", s.Shared)
	if u.conn.Stateless() && !s.Shared {
		p.log.Warn("the MCP server has no sessions, so episodes share any state that it doesn't keep by " + episodeHeader)
	}
	switch {
	case s.Shared:
		p.shared <- u
	case cap(p.ready) == 0:
		u.release()
	default:
		p.places <- struct{}{}
		p.ready <- u
	}
	return tools, nil
}

// seat finds an upstream for a new episode.
func (p *pool) seat(ctx context.Context) (s *seat, err error) {
	s = &seat{pool: p, id: rand.Text()}
	switch {
	case p.crew.life.Err() != nil:
		err = errClosed
	case p.server.Shared:
		s.upstream, err = p.share(ctx)
	case cap(p.ready) > 0:
		if s.upstream, err = p.take(ctx); err == nil {
			s.id = s.upstream.id
			p.refill() // only now, so that a server which can't start is tried once for each reset
		}
	}
	return s, err
}

// take prefers an upstream that is ready, and starts one if its turn to do so comes first.
func (p *pool) take(ctx context.Context) (*upstream, error) {
	for {
		var u *upstream
		select {
		case u = <-p.ready:
		default:
			select {
			case u = <-p.ready:
			case p.starting <- struct{}{}:
				defer func() { <-p.starting }()
				return p.startFresh(ctx)
			case <-ctx.Done():
				return nil, fmt.Errorf("waiting behind other resets: %w", ctx.Err())
			}
		}
		<-p.places
		err := u.ping(ctx)
		if err == nil {
			return u, nil
		}
		if u.release(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		p.log.Warn("dropped an upstream that had failed in the pool", "error", err)
	}
}

// ping finds a process that has died or hangs, and a session that has expired.
func (u *upstream) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(withEpisode(ctx, http.Header{}, u.id), pingTimeout)
	defer cancel()
	if err := u.conn.Ping(ctx); mcpconn.Answer(err) == nil { // a refusal is a sign of life too
		return err
	}
	return nil
}

// refill starts upstreams in the background until each place has one. It doesn't retry.
func (p *pool) refill() {
	for range cap(p.places) {
		select {
		case p.places <- struct{}{}:
			go p.fillPlace()
		default:
			return
		}
	}
}

func (p *pool) fillPlace() {
	p.starting <- struct{}{}
	u, err := p.startFresh(context.Background())
	if err == nil {
		p.ready <- u
	} else if <-p.places; p.crew.life.Err() == nil {
		p.log.Warn("an upstream for the pool could not be started", "error", err)
	}
	<-p.starting
}

// startFresh starts an upstream that has an id of its own.
func (p *pool) startFresh(ctx context.Context) (*upstream, error) {
	id := rand.Text()
	u, err := p.start(withEpisode(ctx, http.Header{}, id))
	if err == nil {
		u.id = id
	}
	return u, err
}

// startInTurn starts an upstream with the headers in ctx.
func (p *pool) startInTurn(ctx context.Context) (*upstream, error) {
	select {
	case p.starting <- struct{}{}:
		defer func() { <-p.starting }()
		return p.start(ctx)
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting behind other handshakes: %w", ctx.Err())
	}
}

// share returns the shared upstream, which it first replaces if that has failed.
func (p *pool) share(ctx context.Context) (u *upstream, err error) {
	select {
	case u = <-p.shared:
		defer func() { p.shared <- u }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting behind other resets: %w", ctx.Err())
	}
	if u == nil || !u.usable() {
		if u != nil {
			u.release()
		}
		if u, err = p.startFresh(ctx); err != nil {
			return nil, err
		}
	}
	u.users.Add(1)
	return u, nil
}
