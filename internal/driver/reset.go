package driver

import (
	"slices"

	"github.com/gymd-dev/gymd/internal/schema"
)

// ResetOptions are what a trainer asked of a new episode.
type ResetOptions struct {
	// Mode is the name of the session's envcore.Mode.
	Mode string

	Seed      uint64
	EpisodeID string

	// JSON is all the options, as the trainer sent them. It is empty if there were none.
	JSON []byte

	// Unread names the options that nothing has taken yet, which the trainer is told of. It is nil with no JSON.
	Unread *[]string
}

// Decode reads the options that v has fields for, and takes their names out of Unread.
func (o ResetOptions) Decode(decoder *schema.Decoder, v any) schema.Problems {
	unknown := map[string]bool{}
	problems := decoder.Decode(o.JSON, v, func(name string) bool {
		unknown[name] = true
		return true
	})
	if problems == nil && o.Unread != nil {
		*o.Unread = slices.DeleteFunc(*o.Unread, func(name string) bool { return !unknown[name] })
	}
	return problems
}

// MarkRead takes names out of Unread.
func (o ResetOptions) MarkRead(names ...string) {
	if o.Unread != nil {
		*o.Unread = slices.DeleteFunc(*o.Unread, func(name string) bool { return slices.Contains(names, name) })
	}
}
