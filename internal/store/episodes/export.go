package episodes

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/store"
)

// A Format is a form of export.
type Format string

// The formats.
const (
	Raw  Format = "raw"
	Chat Format = "chat"
)

// A Row is a line of an export, and an episode under /episodes. Loaders such as Arrow's fix each column's
// type from the start of a file, so seeds and all JSON of varying shape are strings, and only a fault brings a null.
type Row struct {
	ID          int64        `json:"id"`
	Parent      int64        `json:"parent"`
	EpisodeID   string       `json:"episode_id"`
	Env         string       `json:"env"`
	Version     string       `json:"version"`
	Mode        string       `json:"mode"`
	Seed        string       `json:"seed"`
	Started     string       `json:"started"`
	Status      store.Status `json:"status"`
	Steps       int          `json:"steps"`
	TotalReward *float       `json:"total_reward"`
	Truncated   bool         `json:"truncated"`
	EndReason   string       `json:"end_reason"`

	ImplicitReset bool `json:"implicit_reset"`

	Entries  []rawEntry `json:"entries,omitempty"`
	Messages []message  `json:"messages,omitempty"`
}

type rawEntry struct {
	Kind        journal.Kind `json:"kind"`
	Step        int          `json:"step"`
	Seed        string       `json:"seed"`
	Task        string       `json:"task"`
	Request     string       `json:"request"`
	Observation string       `json:"observation"`
	Error       string       `json:"error"`
	Metadata    string       `json:"metadata"`
	Reward      float        `json:"reward"`
	HasReward   bool         `json:"has_reward"`
	Done        bool         `json:"done"`
	Seconds     float        `json:"seconds"`
}

// A float never looks like an integer in JSON.
type float float64

func (f float) MarshalJSON() ([]byte, error) { return jsonx.AppendFloat(nil, float64(f)), nil }

// Export writes a line of JSON for each episode that passes the filter.
func Export(ctx context.Context, w io.Writer, r *store.Reader, filter store.Filter, format Format) error {
	if format != Raw && format != Chat {
		return fmt.Errorf("unknown format %q: use %s or %s", format, Raw, Chat)
	}
	out := bufio.NewWriter(w)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	err := r.EachWithEntries(ctx, filter, func(e store.Episode, entries []journal.Entry) error {
		if format == Raw {
			return lines.Encode(RowOf(e, entries))
		}
		line := RowOf(e, nil)
		line.Messages = messagesOf(entries)
		return lines.Encode(line)
	})
	return cmp.Or(err, out.Flush())
}

// RowOf describes an episode in the raw format, with as many of its entries as are given.
func RowOf(e store.Episode, entries []journal.Entry) Row {
	row := Row{
		ID: e.ID, Parent: e.Parent, EpisodeID: e.EpisodeID, Env: e.Env, Version: e.Version, Mode: e.Mode, Seed: e.Seed,
		Started: e.Started.UTC().Format("2006-01-02T15:04:05.000000Z"), Status: e.Status, Steps: e.Steps,
		TotalReward: (*float)(e.TotalReward), Truncated: e.Truncated, EndReason: e.EndReason, ImplicitReset: e.ImplicitReset,
	}
	for _, entry := range entries {
		row.Entries = append(row.Entries, rawEntryOf(entry))
	}
	return row
}

func rawEntryOf(e journal.Entry) rawEntry {
	raw := rawEntry{
		Kind: e.Kind, Step: e.StepCount, Task: string(e.Task), Request: string(e.Request), Observation: string(e.Observation),
		Metadata: string(e.Metadata), Done: e.Done, Seconds: float(e.Took.Seconds()),
	}
	if e.Seed != nil {
		raw.Seed = fmt.Sprint(*e.Seed)
	}
	if e.Reward != nil {
		raw.Reward, raw.HasReward = float(*e.Reward), true
	}
	if e.Kind == journal.Fault {
		raw.Observation, raw.Error = "", raw.Observation
	}
	if e.Kind == journal.Reset && jsonx.Member(e.Request, "session_id") != nil {
		raw.Request = withoutSessionID(e.Request)
	}
	return raw
}

// withoutSessionID cleans the options of a client that sent its session's id among them.
func withoutSessionID(options []byte) string {
	kept := []byte("{")
	_ = jsonx.Members(options, func(name, value []byte) { // they were read before they were stored
		if string(name) != "session_id" {
			kept = append(jsonx.AppendName(kept, string(name)), value...)
		}
	})
	return string(kept) + "}"
}
