package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
)

// maxReplayBytes bounds the part of a stored episode that a fork holds in memory.
const maxReplayBytes = 64 << 20

type episodeForkRequest struct {
	Step int `json:"step" jsonschema:"how many steps to keep; 0 keeps only the reset" validate:"min=0"`
}

func (c caller) serveEpisodeFork(w http.ResponseWriter, r *http.Request) {
	c.readStore(w, func(reader *store.Reader) error {
		req, ok := decodeBody[episodeForkRequest](c, w, r)
		if !ok {
			return nil
		}
		e, err := namedEpisode(reader, r)
		if err != nil {
			return err
		}
		if req.Step > e.Steps {
			writeError(w, asError(envcore.Invalid("step", fmt.Sprintf("must be 0 to %d", e.Steps))), "body")
			return nil
		}
		past, whole, err := reader.EntriesThrough(e, req.Step, maxReplayBytes)
		if err != nil {
			return err
		}
		var s *session
		refused := errNotForkable(errors.New("it is too long to replay"))
		if whole {
			s, refused = c.forkEpisode(r.Context(), e, past, req.Step)
		}
		if refused != nil {
			writeError(w, refused)
			return nil
		}
		defer c.sessions.release(s)
		writeValue(w, http.StatusOK, object{"session_id": s.id, "env": e.Env, "id": s.recorder.Mark().Episode, "episode_id": s.Status().EpisodeID})
		return nil
	})
}

// forkEpisode replays past, which is e up to a step, in a new session, and records that as a fork of e.
// The caller is the session's first user.
func (c caller) forkEpisode(ctx context.Context, e store.Episode, past []journal.Entry, step int) (*session, *envcore.Error) {
	env, err := c.sessions.environment(e.Env)
	if err == nil {
		err = env.checkSameRules(e.Version, e.Mode, e.MaxSteps)
	}
	if err != nil {
		return nil, errNotForkable(err)
	}
	if len(past) == 0 || past[0].Seed == nil {
		return nil, errNotForkable(errors.New("its reset was a fault"))
	}
	last := past[len(past)-1]
	if last.StepCount != step {
		return nil, errNotForkable(fmt.Errorf("step %d is one of several calls that a single action made", step))
	}
	fork := journal.Entry{
		Kind: journal.Fork, EpisodeID: uuid.NewString(), Parent: journal.Mark{Episode: e.ID, Entries: len(past)}, Began: time.Now(),
		StepCount: last.StepCount, Total: last.Total, RanPython: last.RanPython, Done: last.Done, Truncated: last.Truncated, EndReason: last.EndReason,
	}

	c.environment = env
	s, refused := c.sessions.open(c, fromFork)
	if refused != nil {
		return nil, refused
	}
	if refused := s.becomeFork(ctx, past, fork); refused != nil {
		c.sessions.end(s)
		c.sessions.release(s)
		return nil, refused
	}
	return s, nil
}

func (s *session) becomeFork(ctx context.Context, past []journal.Entry, fork journal.Entry) *envcore.Error {
	if refused := s.env.sessions.admitEpisode(s); refused != nil {
		return refused
	}
	s.Record()
	if err := s.Restore(ctx, append(past, fork)); err != nil && s.env.sessions.isClosed() {
		return s.env.sessions.errDraining()
	} else if err != nil {
		return errNotForkable(err)
	}
	s.recorder.Stage([]journal.Entry{fork})
	if err := s.recorder.Keep(nil); err != nil {
		return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonStore, Message: "the fork could not be recorded: " + err.Error()}
	}
	return nil
}

func errNotForkable(why error) *envcore.Error {
	return &envcore.Error{Code: envcore.CodeExecution, Reason: envcore.ReasonNotForkable, Message: "the episode can't be forked: " + why.Error()}
}
