package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/wire"
)

// episodeID is the one member that differs between two plays of an episode.
const episodeID = "episode_id"

// comparedPart returns what of a reply must be the same when its episode is played again.
func comparedPart(l line, r reply) object {
	if e, ok := errors.AsType[*envcore.Error](r.err); ok {
		return object{"error": e.Code}
	} else if l.Type == wire.TypeState {
		return object{"state": r.Observation}
	}
	return object{"observation": r.Observation, "reward": r.Reward, "done": r.Done, "truncated": r.Truncated, "metadata": r.Metadata}
}

// difference describes the first place where two values differ. It is empty if there is none.
func difference(path string, first, second any) string {
	switch a := first.(type) {
	case object:
		if b, ok := second.(object); ok {
			return memberDifference(path, a, b)
		}
	case []any:
		if b, ok := second.([]any); ok && len(a) == len(b) {
			for i := range a {
				if d := difference(fmt.Sprintf("%s[%d]", path, i), a[i], b[i]); d != "" {
					return d
				}
			}
			return ""
		}
	}
	a, b := engine.FromFirstDifference(encode(first), encode(second), 40)
	if a == b {
		return ""
	}
	return fmt.Sprintf("%s is %s in session 1 and %s in session 2", strings.TrimPrefix(path, "."), clip(a, 120), clip(b, 120))
}

func memberDifference(path string, a, b object) string {
	members := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(members)
	for _, name := range slices.Compact(members) {
		if name == episodeID {
			continue
		}
		if d := difference(path+"."+name, a[name], b[name]); d != "" {
			return d
		}
	}
	return ""
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
