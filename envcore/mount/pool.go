package mount

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/process"
)

const (
	defaultPoolSize = 4
	maxHandshakes   = 32 // at a time, with one URL
)

// initPool sets up how the server hands out upstreams. It starts none.
func (s *mounted) initPool(group *process.Group, log *slog.Logger) {
	starts := maxHandshakes
	if s.URL == "" {
		starts = max(2, runtime.GOMAXPROCS(0))
	}
	s.noise = mcpconn.NewNoiseLog(log)
	s.group, s.log, s.shared.Queue = group, log, process.NewQueue("mounts", 1)
	if s.turns = semaphore.NewWeighted(alone); s.Shared || s.URL != "" {
		s.traffic.flying = map[*flight]struct{}{}
	}
	size := cmp.Or(min(max(s.PoolSize, 0), maxPoolSize), defaultPoolSize)
	if s.Shared || len(s.ForwardHeaders) > 0 {
		size = 0
	}
	s.spares = process.NewSpares(size, process.NewQueue("mounts", starts), s.start, func(err error) {
		if group.Err() == nil {
			log.Warn("an upstream for the pool could not be started", "error", err)
		}
	})
}

// listTools starts the first upstream, reads its tools, and keeps it for the first episode if it can.
func (s *mounted) listTools(ctx context.Context) ([]*mcp.Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	u, err := s.start(s.withEpisode(ctx, s.Headers, ""))
	if err != nil {
		return nil, err
	}
	tools, err := u.conn.Tools(s.withEpisode(ctx, s.Headers, u.id))
	if err != nil {
		return nil, fmt.Errorf("listing the tools: %w", err)
	}
	s.transport = u.conn.Transport()
	s.log.Info("mounted an MCP server", "transport", s.transport, "revision", u.conn.Revision(), "tools", len(tools), "shared", s.Shared)
	if s.taskTools = u.conn.TaskTools(); s.taskTools != nil {
		s.log.Warn("left out the tools that can be called only as MCP tasks", "tools", s.taskTools)
	}
	if u.conn.Stateless() && !s.Shared {
		s.log.Warn("the MCP server has no sessions, so episodes share any state that it doesn't keep by " + episodeHeader)
	}
	switch {
	case s.Shared:
		s.shared.Add(u)
	case len(s.ForwardHeaders) == 0:
		s.spares.Add(u)
	default:
		u.release()
	}
	return tools, nil
}

// usable pings a spare, and releases it if its process has died or hangs, or its session has expired.
func (s *mounted) usable(ctx context.Context, u *upstream) bool {
	if u.answers(s.withEpisode(ctx, nil, u.id), pingTimeout) {
		return true
	}
	if u.release(); ctx.Err() == nil {
		s.log.Warn("dropped an upstream that had failed in the pool")
	}
	return false
}

// share returns the shared upstream, which it first replaces if that has failed.
func (s *mounted) share(ctx context.Context) (u *upstream, err error) {
	err = s.shared.Use(ctx, func(current *upstream) (*upstream, error) {
		if u = current; u == nil || u.failed.Load() || u.discarded.Load() || u.conn.Ended() {
			if u != nil {
				u.release()
			}
			if u, err = s.start(ctx); err != nil {
				return nil, err
			}
		}
		u.users.Add(1)
		return u, nil
	})
	return u, err
}
