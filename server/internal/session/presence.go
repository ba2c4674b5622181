package session

import (
	"math"
	"time"
)

// A presence says whether a session has a socket. The forks that it made or last used point to it,
// and are not idle while it has one. A client that resumes on a new socket so keeps its forks too.
// The table's mutex guards it.
type presence struct {
	left time.Time // zero while a socket is attached
}

// absence returns how long ago the socket left. A nil presence never had one.
func (p *presence) absence() time.Duration {
	switch {
	case p == nil:
		return math.MaxInt64
	case p.left.IsZero():
		return 0
	}
	return time.Since(p.left)
}

// NoteUse keeps s, if it is a fork, for as long as user has a socket, or until another socket uses it.
func (t *Table) NoteUse(s, user *Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.noteUse(user)
}

func (s *Session) noteUse(user *Session) {
	if s.Source == FromFork {
		s.lastUser = user.presence
	}
}
