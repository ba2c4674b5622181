package engine

import (
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

type commonOptions struct {
	Seed      *uint64 `json:"seed,omitempty"`
	EpisodeID string  `json:"episode_id,omitempty" validate:"max=255"`
}

var commonOptionsDecoder = schema.MustDecoder[commonOptions]()

// seedLimit bounds the seeds that gymd draws for a kind.
func seedLimit(kind *driver.Kind) uint64 {
	if kind.InProcess && kind.Resetters == nil {
		return 1 << 53 // exact in a browser or a spreadsheet too
	}
	return 1 << 31 // Python environments pass it on to NumPy and to C, which refuse much more
}

func parseResetOptions(data []byte, seedLimit uint64) (*driver.ResetOptions, error) {
	opts := &driver.ResetOptions{JSON: data}
	var common commonOptions
	if len(data) > 0 {
		opts.Unread = new([]string)
		problems := commonOptionsDecoder.Decode(data, &common, func(name string) bool {
			*opts.Unread = append(*opts.Unread, name)
			return true
		})
		if problems != nil {
			return nil, wire.Invalid(problems...)
		}
	}
	if common.Seed != nil {
		opts.Seed = *common.Seed
	} else {
		opts.Seed = rand.Uint64N(seedLimit)
	}
	if opts.EpisodeID = common.EpisodeID; opts.EpisodeID == "" {
		opts.EpisodeID = uuid.NewString()
	}
	return opts, nil
}

// reset starts an episode. If the options are refused, the old one goes on, with all that it holds.
func (c *call) reset(data []byte) (Outcome, error) {
	opts, err := parseResetOptions(data, seedLimit(c.session.kind))
	if err != nil {
		return Outcome{}, err
	}
	if err := c.open(); err != nil {
		return Outcome{}, err
	}
	if replay := c.req.replay; replay != nil && replay.Seed != nil {
		opts.Seed, opts.EpisodeID = *replay.Seed, replay.EpisodeID
	}
	opts.Mode = c.session.opts.Mode.String()
	oldEpisode, oldSource := c.episode, c.instance.source
	dropped := c.instance.swapHoldings(holdings{})
	defer func() { dropped.release() }()
	c.episode = episode{id: opts.EpisodeID, seed: opts.Seed, started: true}
	c.episode.unasked = c.session.opts.Mode == envcore.Simulation && (c.req.Op != OpReset || c.req.replay != nil && c.req.replay.Request == nil)
	c.instance.seedRand(opts.Seed)
	out, err := c.startEpisode(opts)
	if err != nil {
		c.episode, c.instance.source = oldEpisode, oldSource
		dropped = c.instance.swapHoldings(dropped)
	}
	return out, err
}

func (c *call) startEpisode(opts *driver.ResetOptions) (out Outcome, err error) {
	if err := c.setTask(opts); err != nil {
		return out, err
	}
	for _, pool := range c.session.kind.Pools {
		if _, err := c.acquire(c.context(), pool); err != nil {
			return out, err
		}
	}
	fromServers, err := c.resetServers(*opts)
	if err != nil {
		return out, refusalOrFault(err)
	}
	c.resetOptions = opts
	res, err := c.instance.Reset(c.context(), *opts)
	if err != nil {
		return out, refusalOrFault(err)
	}
	if fromServers != nil {
		res.Observation = joinObjects(append(fromServers, res.Observation))
	}
	if err := c.keepObservation(&res); err != nil {
		return out, err
	}
	c.settle(&res.Verdict)
	if out, err = c.observation(&res); err != nil {
		return out, err
	}
	if err := c.tally(&out, res.Verdict); err != nil {
		return out, err
	}
	c.episode.total = 0 // a reset's reward is no step's
	if replay := c.req.replay; replay != nil {
		c.episode.seedUnreported = replay.Request == nil
	}
	err = c.accept(&out, func() journal.Entry {
		entry := journal.Entry{Kind: journal.Reset, Request: opts.JSON, Seed: new(opts.Seed), EpisodeID: opts.EpisodeID}
		if c.req.Op == OpReset && jsonx.Absent(opts.JSON) {
			entry.Request = []byte("{}")
		}
		if c.session.spec.Tasks != nil {
			entry.Task, _ = jsonx.Marshal(c.episode.task) // only strings
		}
		return entry
	})
	return out, err
}
