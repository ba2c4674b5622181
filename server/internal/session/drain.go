package session

import (
	"errors"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

// CloseGrace is how long a peer has to answer a close frame.
const CloseGrace = 2 * time.Second

// Drain refuses new sessions from now on. It returns a function that counts how many of the episodes of this moment still run.
func (t *Table) Drain() (running func() int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.draining.Store(true)
	episodeIDs := map[*Session]string{} // empty until no request, which may be a reset, is running
	for _, s := range t.byID {
		episodeIDs[s] = ""
	}
	return func() int {
		for s, id := range episodeIDs {
			t.mu.Lock()
			ended := s.ended
			t.mu.Unlock()
			if now := s.Status(); ended || !now.Busy && (!now.Started || now.Done || id != "" && id != now.EpisodeID) {
				delete(episodeIDs, s)
			} else if !now.Busy {
				episodeIDs[s] = now.EpisodeID
			}
		}
		return len(episodeIDs)
	}
}

// Draining reports whether Drain or Close has been called.
func (t *Table) Draining() bool { return t.draining.Load() }

// AdmitEpisode refuses to start an episode, or copies of one, that the coming restart would lose.
func (t *Table) AdmitEpisode(s *Session) *envcore.Error {
	if !t.draining.Load() {
		return nil
	}
	t.mu.Lock()
	reachable := s.durable || s.Source != FromSocket
	t.mu.Unlock()
	if spec := &s.Env.Spec; reachable && s.Recorder != nil && spec.Replayable && !spec.RunsCode && !s.Env.Options.CodeMode {
		return nil
	}
	return t.errDraining()
}

func (t *Table) errDraining() *envcore.Error {
	t.config.Metrics.RefusedDraining.Inc()
	err := errCapacity("the server is shutting down: try again in a second, on a new connection")
	err.Reason = envcore.ReasonDraining
	return err
}

// A Conn is a connection that Close tells of the shutdown, and waits for.
type Conn interface{ GoAway() }

// Track registers a socket for shutdown. It reports false if that has begun.
func (t *Table) Track(c Conn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.sockets[c] = struct{}{}
		t.cleanup.Add(1)
	}
	return !t.closed
}

// Untrack says that a tracked connection has closed.
func (t *Table) Untrack(c Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.sockets, c)
	t.cleanup.Done()
}

// Closed reports whether Close has been called.
func (t *Table) Closed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.closed
}

// Close ends every session and socket, and waits three seconds at most for them.
func (t *Table) Close() error {
	t.mu.Lock()
	t.closed = true
	t.draining.Store(true)
	for c := range t.sockets {
		go c.GoAway()
	}
	for _, s := range t.byID {
		if s.socket == nil { // the others end as their sockets close
			t.endLocked(s)
		}
		s.endOnDetach = true
	}
	t.mu.Unlock()

	clean := make(chan struct{})
	go func() {
		t.cleanup.Wait()
		close(clean)
	}()
	select {
	case <-clean:
		return nil
	case <-time.After(CloseGrace + time.Second):
		return errors.New("some instances did not close in time")
	}
}
