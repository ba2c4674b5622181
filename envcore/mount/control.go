package mount

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
	"github.com/gymd-dev/gymd/internal/wire"
)

// The keys of a result's _meta by which a server controls the episode.
const (
	ownPrefix     = "gymd/"
	metaReward    = ownPrefix + "reward"
	metaDone      = ownPrefix + "done"
	metaEndReason = ownPrefix + "end_reason"
)

var misspelled = regexp.MustCompile(`(?i)^gymd([^a-z]|$)`)

const endServerFailed = "server_failed"

// holdsEpisode reports whether the episode's rules and progress are in its upstream. A replacement would know
// nothing of them, and to reset it would let the policy start over with what it has learned and earned.
func (s *Server) holdsEpisode() bool { return s.ResetTool != "" || (s.ControlsEpisode && !s.Shared) }

// endsEpisode reports whether the episode can't go on after a failure that the policy has caused:
// its state is lost, or a result that may have ended it.
func (s *Server) endsEpisode(err error) bool {
	if o, ok := errors.AsType[*overrun](err); ok {
		return s.ControlsEpisode || (o.replaced && s.holdsEpisode())
	}
	return errors.Is(err, ErrStateLost) || (s.ControlsEpisode && errors.Is(err, mcpconn.ErrTooLarge))
}

// obey pays and ends the episode as a result says. The environment's own calls don't count, or a rubric that
// reads the server would be paid for it.
func (t *tool) obey(ctx context.Context, res *mcp.CallToolResult, by origin) error {
	s := t.server
	if by == byEnvironment {
		return nil
	}
	if _, pays := res.Meta[metaReward]; !s.ControlsEpisode {
		if pays {
			s.unpaid.Do(func() { s.log.Warn("the server sends " + metaReward + ", which is ignored without controls_episode") })
		}
		return nil
	} else if !pays && slices.ContainsFunc(res.Content, mentionsReward) { // no fault, since the policy may have written it
		s.unpaid.Do(func() {
			s.log.Warn(metaReward+" is in a result's content, and is paid only from the result's own _meta", "tool", t.Name)
		})
	}
	v, err := readVerdict(res.Meta)
	if err == nil && by == byReset && (v.Done || (v.Reward != nil && *v.Reward != 0)) {
		err = errors.New("a reset can neither pay nor end the episode, so leave that to the first call")
	}
	if err != nil {
		return wire.Fault(envcore.ReasonBadReward, "MCP server %q, in the result of %q: %v", s.Label, t.Name, err)
	}
	if v.Reward != nil && by == byAgent {
		if envcore.Reward(ctx, *v.Reward); v.Done && *v.Reward < 0 {
			s.quitPays.Do(func() {
				s.log.Warn("the server ends an episode with a negative reward, which a policy can avoid by stopping early: make 0 the worst outcome", "tool", t.Name)
			})
		}
	}
	if v.Done {
		envcore.End(ctx, v.EndReason)
	}
	return nil
}

func mentionsReward(content mcp.Content) bool {
	text, ok := content.(*mcp.TextContent)
	return ok && (text.Meta[metaReward] != nil || strings.Contains(text.Text, metaReward))
}

// readVerdict refuses what it can't be sure of, such as a misspelled key, which would otherwise score 0 for ever.
func readVerdict(meta mcp.Meta) (v driver.Verdict, _ error) {
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		value, ok, want := meta[key], true, ""
		switch key {
		case metaReward:
			v.Reward, want = new(float64), "a finite number (a NaN arrives as null)"
			*v.Reward, ok = value.(float64)
		case metaDone:
			v.Done, ok = value.(bool)
			want = "true or false"
		case metaEndReason:
			v.EndReason, ok = value.(string)
			ok, want = (ok || value == nil) && v.EndReason != "fault", `a string other than "fault"`
		case "gymd/error_type", "gymd/episode_started", "gymd/episode_ended": // from a mounted gymd
		default:
			if misspelled.MatchString(key) {
				return v, fmt.Errorf("_meta has the unknown key %.60q: use %s, %s or %s", key, metaReward, metaDone, metaEndReason)
			}
		}
		if !ok {
			return v, fmt.Errorf("%s is %s, and must be %s", key, describe(value), want)
		}
	}
	if _, said := meta[metaDone]; !said && v.EndReason != "" {
		return v, fmt.Errorf("%s needs %s beside it", metaEndReason, metaDone)
	}
	return v, nil
}

// describe doesn't quote text, which may hold a secret.
func describe(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case []any, map[string]any:
		return "a list or an object"
	}
	text, _ := jsonx.Marshal(value) // it was JSON
	return string(text)
}

// removeOwnKeys drops what is about the upstream's connection or the episode, and so is not for an agent.
func removeOwnKeys(res *mcp.CallToolResult) {
	clean := func(meta mcp.Meta) {
		maps.DeleteFunc(meta, func(key string, _ any) bool {
			return strings.HasPrefix(key, ownPrefix) || strings.HasPrefix(key, "io.modelcontextprotocol/")
		})
	}
	clean(res.Meta)
	for _, content := range res.Content {
		switch block := content.(type) {
		case *mcp.TextContent:
			clean(block.Meta)
		case *mcp.ImageContent:
			clean(block.Meta)
		case *mcp.AudioContent:
			clean(block.Meta)
		case *mcp.ResourceLink:
			clean(block.Meta)
		case *mcp.EmbeddedResource:
			if clean(block.Meta); block.Resource != nil {
				clean(block.Resource.Meta)
			}
		}
	}
}
