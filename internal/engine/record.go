package engine

import (
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// maxJournalBytes bounds the entries that an episode keeps in memory so that it can be replayed.
const maxJournalBytes = 16 << 20

// keepsJournal reports whether forking might have to replay the session's episodes.
func (s *Session) keepsJournal() bool {
	return s.spec.Replayable && (!s.forksLive() || s.kind.ReplaysRefusedForks) && s.opts.Mode == envcore.Simulation
}

// accept is the last act of a reset, a step or a truncation that has succeeded. In a replay
// it compares the outcome with the recorded one. describe is called only if an entry is wanted.
func (c *call) accept(out *Outcome, describe func() journal.Entry) error {
	if c.req.replay != nil {
		if err := c.verify(out); err != nil {
			return err
		}
	}
	if c.session.opts.Recorder != nil || c.session.keepsJournal() {
		c.note(describe(), out)
	}
	return nil
}

// note completes an entry, and adds it to what the call will record.
func (c *call) note(entry journal.Entry, out *Outcome) {
	e := &c.episode
	entry.Observation, entry.Metadata = out.Observation(), out.Metadata
	if out.Rewarded {
		entry.Reward = new(out.Reward)
	}
	entry.Done, entry.Truncated, entry.EndReason = e.done, e.truncated, e.endReason
	entry.StepCount, entry.Total, entry.RanPython = e.steps, e.total, e.ranPython
	entry.Began = c.clock.began
	entry.Took = time.Since(entry.Began)
	if c.session.keepsJournal() {
		e.keep(entry)
	}
	c.unlessOver(func() { c.entries = append(c.entries, entry) })
}

// A keptEntry is the last of a list that never changes, so that forks can share it.
type keptEntry struct {
	journal.Entry
	previous *keptEntry
}

// all returns the list's entries, oldest first.
func (k *keptEntry) all() (entries []journal.Entry) {
	for ; k != nil; k = k.previous {
		entries = append(entries, k.Entry)
	}
	slices.Reverse(entries)
	return entries
}

func (e *episode) keep(entry journal.Entry) {
	const overhead = 256
	e.journalBytes += len(entry.Request) + len(entry.Observation) + len(entry.Metadata) + overhead
	if e.journal = (&keptEntry{entry, e.journal}); e.journalBytes > maxJournalBytes {
		e.journal = nil
	}
}

// noteFault replaces the call's step, which did not count, with the fault. The mutex is held.
func (c *call) noteFault(err *envcore.Error, newEpisode bool) {
	if c.session.opts.Recorder == nil {
		return
	}
	began := c.clock.began
	if len(c.entries) > 0 && c.entries[0].Kind == journal.Reset {
		c.entries = c.entries[:1]
	} else if c.entries = nil; newEpisode {
		c.entries = []journal.Entry{{Kind: journal.Reset, Began: began}}
		if c.req.Op == OpReset {
			c.entries[0].Request = appendObject(nil, c.req.Data)
		}
	}
	entry := journal.Entry{
		Kind: journal.Fault, Observation: wire.AppendErrorData(nil, err), Done: true, EndReason: "fault",
		StepCount: c.session.episode.steps, Began: began, Took: time.Since(began),
	}
	if c.req.Op == OpStep || c.req.Op == OpCallTool {
		entry.Request = c.req.appendAction(nil)
	}
	c.entries = append(c.entries, entry)
}

// recordUnlessClosed records a call that is about to commit. The mutex is held.
func (c *call) recordUnlessClosed(out *Outcome, refused *envcore.Error) *envcore.Error {
	if c.req.replay != nil {
		return nil
	}
	lost := c.record(out, refused)
	if c.session.closed {
		return errClosed()
	}
	return lost
}

// recordFault records why a call failed. A closed session is no fault, and can be recovered as it was.
func (c *call) recordFault(err *envcore.Error) {
	if err.Fault && c.req.replay == nil {
		_ = c.record(nil, err) // the reply is a fault already
	}
}

// record commits the call's entries, and its reply if a retry may ask for it. The mutex is
// held, and is given up meanwhile. The call is over but keeps the turn, so that nothing
// is acknowledged that a crash could take back.
func (c *call) record(out *Outcome, err *envcore.Error) *envcore.Error {
	s, receipt := c.session, c.req.Receipt
	if s.opts.Recorder == nil || (len(c.entries) == 0 && receipt == nil) {
		return nil
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	for i := range c.entries {
		c.entries[i].Resets = c.resets
	}
	if receipt != nil && err != nil {
		receipt.ReplyType, receipt.Reply = "error", wire.AppendErrorData(nil, err)
	} else if receipt != nil {
		receipt.Reply = out.AppendJSON(nil)
	}
	if err := s.opts.Recorder.Record(c.entries, receipt); err != nil {
		if receipt != nil {
			receipt.Lost = true
		}
		return wire.Fault(envcore.ReasonStore, "the episode could not be recorded: %v", err)
	}
	return nil
}

// appendAction appends a step's action in a form that can be sent as a step.
func (r *request) appendAction(dst []byte) []byte {
	if r.Op != OpCallTool {
		return appendObject(dst, r.Data)
	}
	dst = jsonx.AppendString(append(dst, `{"type":"call_tool","tool_name":`...), r.Tool)
	return append(appendObject(append(dst, `,"arguments":`...), r.Data), '}')
}
