package server

import (
	"github.com/gymd-dev/gymd/envcore"
)

// attach gives a session that the caller has acquired to a socket, which becomes that user.
// With takeover it returns the socket that had it, for the caller to close.
func (t *table) attach(s *session, c *socket, takeover bool) (displaced *socket, err *envcore.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket != nil && !takeover {
		t.releaseLocked(s)
		return nil, errTaken()
	}
	displaced = s.socket
	s.socket, s.done = c, false // the socket may reset it, unseen by the table
	return displaced, nil
}

func errTaken() *envcore.Error { return errSession("the session is attached to another socket") }

// admitToBatch refuses a session that another socket has.
func (t *table) admitToBatch(s *session, c *socket) *envcore.Error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket != nil && s.socket != c {
		return errTaken()
	}
	s.done = false
	return nil
}

// detach parts a session from its socket. With closing, the client has asked to end it.
func (t *table) detach(s *session, c *socket, closing bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.socket == c { // or else it was displaced
		s.socket = nil
		if (s.source == fromSocket && !s.durable) || s.endOnDetach || (closing && s.source != fromCreate) {
			t.endLocked(s)
		}
	}
	t.releaseLocked(s)
}
