package envcore

import (
	"reflect"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/schema"
)

// ResetOptions are what a trainer asked of a new episode.
type ResetOptions struct {
	// Seed is the episode's seed, drawn at random if the trainer gave none.
	// [Rand] already follows it.
	Seed uint64

	// EpisodeID is the trainer's name for the episode, or a random UUID.
	EpisodeID string

	all driver.ResetOptions
}

// Decode reads the environment's own options into v, a pointer to a struct, by the
// rules for actions. Call it before Reset changes anything, and return its error.
//
// Options that no struct asks for are no error, since trainers pass whole data set
// rows. The trainer sees their names in metadata.ignored_options.
func (o ResetOptions) Decode(v any) error {
	t := reflect.TypeOf(v)
	if t == nil || t.Kind() != reflect.Pointer {
		return fault(ReasonEnvironment, "ResetOptions.Decode needs a pointer, not a %T", v)
	}
	decoder, err := schema.DecoderFor(t.Elem())
	if err != nil {
		return Fault(err)
	}
	if problems := o.all.Decode(decoder, v); problems != nil {
		return invalid(problems...)
	}
	return nil
}
