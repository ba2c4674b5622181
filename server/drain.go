package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// Drain begins a shutdown. From now on /health gives 503, and new sessions are refused, as are new
// episodes that a restart would lose. It returns once the episodes that are running have ended, and
// the requests for other replicas. If ctx ends first, the error says what is left. [Server.Close] follows.
func (s *Server) Drain(ctx context.Context) error {
	running := s.sessions.beginDrain()
	ticker := time.NewTicker(drainTick)
	defer ticker.Stop()
	for {
		running = slices.DeleteFunc(running, s.sessions.isOver)
		relayed := s.peers.inFlight.Load()
		if len(running) == 0 && relayed == 0 {
			return nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return fmt.Errorf("%d episodes and %d connections to other replicas are not finished: %w", len(running), relayed, ctx.Err())
		}
	}
}

// A runningEpisode is one that a drain waits for. Its id is empty until no request, which may be a reset, is running.
type runningEpisode struct {
	session *session
	id      string
}

func (t *table) beginDrain() (running []*runningEpisode) {
	t.mu.Lock()
	t.draining.Store(true)
	sessions := slices.Collect(maps.Values(t.byID))
	t.mu.Unlock()
	for _, s := range sessions {
		running = append(running, &runningEpisode{session: s})
	}
	return running
}

func (t *table) isOver(e *runningEpisode) bool {
	t.mu.Lock()
	ended := e.session.ended
	t.mu.Unlock()
	status := e.session.Status()
	if ended || status.Busy {
		return ended
	}
	e.id = cmp.Or(e.id, status.EpisodeID)
	return !status.Started || status.Done || e.id != status.EpisodeID
}

// admitEpisode refuses to start an episode, or copies of one, that the coming restart would lose.
func (t *table) admitEpisode(s *session) *envcore.Error {
	if !t.draining.Load() {
		return nil
	}
	t.mu.Lock()
	reachable := s.durable || s.source != fromSocket
	t.mu.Unlock()
	if spec := s.env.kind.Spec(); reachable && s.recorder != nil && spec.Replayable && !spec.RunsCode && !t.config.CodeMode {
		return nil
	}
	return t.errDraining()
}

func (t *table) errDraining() *envcore.Error {
	t.metrics.refusedDraining.Inc()
	err := errCapacity("the server is shutting down: try again in a second, on a new connection")
	err.Reason = envcore.ReasonDraining
	return err
}

// A departing connection is told that the server is going away.
type departing interface{ goAway() }

// track registers a socket for shutdown. It reports false if that has begun.
func (t *table) track(c departing) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.sockets[c] = struct{}{}
		t.cleanup.Add(1)
	}
	return !t.closed
}

func (t *table) untrack(c departing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.sockets, c)
	t.cleanup.Done()
}

func (t *table) isClosed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closed
}

func (t *table) shutDown() error {
	t.mu.Lock()
	t.closed = true
	t.draining.Store(true)
	sockets := slices.Collect(maps.Keys(t.sockets))
	for _, s := range t.byID {
		if s.socket == nil { // the others end as their sockets close
			t.endLocked(s)
		}
		s.endOnDetach = true
	}
	t.mu.Unlock()
	for _, c := range sockets {
		go c.goAway()
	}

	clean := make(chan struct{})
	go func() {
		t.cleanup.Wait()
		close(clean)
	}()
	select {
	case <-clean:
		return nil
	case <-time.After(closeGrace + time.Second):
		return errors.New("some instances did not close in time")
	}
}
