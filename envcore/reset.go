package envcore

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/schema"
)

// ResetOptions are what a trainer asked of a new episode.
type ResetOptions struct {
	// Seed is the episode's seed, drawn at random if the trainer gave none.
	// [Rand] already follows it.
	Seed uint64

	// EpisodeID is the trainer's name for the episode, or a random UUID.
	EpisodeID string

	data   []byte
	unread *[]string // the names of options that nothing has asked for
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
	unknown := map[string]bool{}
	problems := decoder.Decode(o.data, v, func(name string) bool {
		unknown[name] = true
		return true
	})
	if problems != nil {
		return invalid(problems...)
	}
	if o.unread != nil {
		*o.unread = slices.DeleteFunc(*o.unread, func(name string) bool { return !unknown[name] })
	}
	return nil
}

type commonOptions struct {
	Seed      *uint64 `json:"seed,omitempty"`
	EpisodeID string  `json:"episode_id,omitempty" validate:"max=255"`
}

var commonOptionsDecoder = schema.MustDecoder[commonOptions]()

func parseResetOptions(data []byte) (ResetOptions, error) {
	opts := ResetOptions{data: data}
	var common commonOptions
	if len(data) > 0 {
		opts.unread = new([]string)
		problems := commonOptionsDecoder.Decode(data, &common, func(name string) bool {
			*opts.unread = append(*opts.unread, name)
			return true
		})
		if problems != nil {
			return opts, invalid(problems...)
		}
	}
	if common.Seed != nil {
		opts.Seed = *common.Seed
	} else {
		opts.Seed = rand.Uint64N(1 << 53) // exact in a browser or a spreadsheet too
	}
	if opts.EpisodeID = common.EpisodeID; opts.EpisodeID == "" {
		opts.EpisodeID = newUUID()
	}
	return opts, nil
}

// reset starts an episode. If the options are refused, the old one goes on.
func (c *call) reset(data []byte) (engine.Outcome, error) {
	opts, err := parseResetOptions(data)
	if err != nil {
		return engine.Outcome{}, err
	}
	replay := c.req.replay
	if replay != nil && replay.Seed != nil {
		opts.Seed, opts.EpisodeID = *replay.Seed, replay.EpisodeID
	}
	oldEpisode, oldSource, spare := c.episode, c.instance.source, c.instance.interpreters
	c.instance.interpreters = interpreters{}
	defer spare.close()
	spareLoans := c.instance.borrower.swap(nil)
	defer func() { spareLoans.giveBack() }()
	c.episode = episode{id: opts.EpisodeID, seed: opts.Seed, started: true}
	c.instance.seed(opts.Seed)
	var out engine.Outcome
	if err = c.setTask(opts); err == nil {
		err = c.borrowAll()
	}
	if err == nil {
		out, err = c.session.kind.reset(c, opts)
	}
	if err == nil && replay != nil {
		err, c.episode.seedUnreported = c.verify(&out), replay.Request == nil
	}
	if err == nil && c.session.wantsEntries() {
		c.noteReset(data, &out)
	}
	if err != nil {
		c.episode, c.instance.source = oldEpisode, oldSource
		c.instance.interpreters, spare = spare, c.instance.interpreters
		spareLoans = c.instance.borrower.swap(spareLoans)
	}
	return out, err
}

// report tells the trainer which options a reset did not use.
func (c *call) report(opts ResetOptions) {
	if opts.unread != nil && len(*opts.unread) > 0 {
		slices.Sort(*opts.unread)
		SetMetadata(c, "ignored_options", *opts.unread)
	}
}

// newUUID names an episode. The name opens nothing, so the runtime's ChaCha8 will do.
func newUUID() string {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	h := hex.EncodeToString(id[:])
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}
