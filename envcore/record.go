package envcore

import (
	"time"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// maxJournalBytes bounds the entries that an episode keeps in memory so that it can be replayed.
const maxJournalBytes = 16 << 20

// keepsJournal reports whether forking would have to replay the session's episodes.
func (s *session) keepsJournal() bool {
	return s.kind.spec.Replayable && s.kind.clone == nil && s.mode == Simulation
}

func (s *session) wantsEntries() bool { return s.opts.Recorder != nil || s.keepsJournal() }

// note adds a reset, a step or a truncation that has succeeded to what the call will record.
func (c *call) note(entry journal.Entry, out *engine.Outcome) {
	e := &c.episode
	entry.Observation, entry.Metadata = out.Observation, out.Metadata
	if out.Rewarded {
		entry.Reward = new(out.Reward)
	}
	entry.Done, entry.Truncated, entry.EndReason = e.done, e.truncated, e.endReason
	entry.StepCount, entry.Total, entry.RanPython, entry.LastScore = e.steps, e.total, e.ranPython, e.lastScore
	entry.Began = c.began()
	entry.Took = time.Since(entry.Began)
	if c.session.keepsJournal() {
		e.keep(entry)
	}
	c.unlessOver(func() { c.entries = append(c.entries, entry) })
}

func (c *call) began() time.Time { return c.deadline.Add(-c.timeout) }

func (e *episode) keep(entry journal.Entry) {
	const overhead = 256
	e.journalBytes += len(entry.Request) + len(entry.Observation) + len(entry.Metadata) + overhead
	if e.journal = append(e.journal, entry); e.journalBytes > maxJournalBytes {
		e.journal = nil
	}
}

func (c *call) noteReset(options []byte, out *engine.Outcome) {
	entry := journal.Entry{Kind: journal.Reset, Request: options, Seed: new(c.episode.seed), EpisodeID: c.episode.id}
	if c.req.Op == engine.OpReset && jsonx.Absent(options) {
		entry.Request = []byte("{}")
	}
	if c.session.kind.spec.Tasks != nil {
		entry.Task, _ = jsonx.Marshal(c.episode.task) // only strings
	}
	c.note(entry, out)
}

func (c *call) noteStep(out *engine.Outcome) {
	c.note(journal.Entry{Kind: journal.Step, Request: c.req.appendAction(nil), Direct: c.req.Op == engine.OpCallTool}, out)
}

// noteFault replaces the call's step, which did not count, with the fault. The mutex is held.
func (c *call) noteFault(err *Error, newEpisode bool) {
	if c.session.opts.Recorder == nil {
		return
	}
	began := c.began()
	if len(c.entries) > 0 && c.entries[0].Kind == journal.Reset {
		c.entries = c.entries[:1]
	} else if c.entries = nil; newEpisode {
		c.entries = []journal.Entry{{Kind: journal.Reset, Began: began}}
		if c.req.Op == engine.OpReset {
			c.entries[0].Request = appendObject(nil, c.req.Data)
		}
	}
	entry := journal.Entry{
		Kind: journal.Fault, Observation: err.encode(), Done: true, EndReason: "fault",
		StepCount: c.session.episode.steps, Began: began, Took: time.Since(began),
	}
	if c.req.Op == engine.OpStep || c.req.Op == engine.OpCallTool {
		entry.Request = c.req.appendAction(nil)
	}
	c.entries = append(c.entries, entry)
}

// record commits the call's entries, and its reply if a retry may ask for it. The mutex is
// held, and is given up meanwhile. The call is over but keeps the turn, so that nothing
// is acknowledged that a crash could take back.
func (c *call) record(out *engine.Outcome, err *Error) *Error {
	s, receipt := c.session, c.req.Receipt
	if s.opts.Recorder == nil || (len(c.entries) == 0 && receipt == nil) {
		return nil
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	if receipt != nil && err != nil {
		receipt.ReplyType, receipt.Reply = "error", err.encode()
	} else if receipt != nil {
		receipt.Reply = out.AppendJSON(nil)
	}
	if err := s.opts.Recorder.Record(c.entries, receipt); err != nil {
		if receipt != nil {
			receipt.Lost = true
		}
		return fault(ReasonStore, "the episode could not be recorded: %v", err)
	}
	return nil
}

// appendAction appends a step's action in a form that can be sent as a step.
func (r *request) appendAction(dst []byte) []byte {
	if r.Op != engine.OpCallTool {
		return appendObject(dst, r.Data)
	}
	dst = jsonx.AppendString(append(dst, `{"type":"call_tool","tool_name":`...), r.Tool)
	return append(appendObject(append(dst, `,"arguments":`...), r.Data), '}')
}

func (e *Error) encode() []byte {
	data, err := jsonx.Marshal(e)
	if err != nil { // an author put something odd in Fields
		data, _ = jsonx.Marshal(&Error{Code: e.Code, Message: e.Message, Reason: e.Reason, Fault: e.Fault})
	}
	return data
}
