package shell

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAClipCutsBetweenCharactersAndCountsTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("aé€😀"))).Draw(t, "text")
		c := clip{limit: rapid.IntRange(1, 40).Draw(t, "limit")}
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			c.add([]byte(rest[:n]))
			rest = rest[n:]
		}
		got := c.take()
		require.Empty(t, c.take())
		if len(text) <= c.limit {
			require.Equal(t, text, got)
			return
		}
		parts := strings.Split(got, "\n")
		kept := len(parts[0]) + len(parts[2])
		require.True(t, strings.HasPrefix(text, parts[0]) && strings.HasSuffix(text, parts[2]), got)
		require.Equal(t, fmt.Sprintf("[%d bytes left out]", len(text)-kept), parts[1])
		require.True(t, kept <= c.limit && kept > c.limit-2*utf8.UTFMax, got)
	})
}

// The policy can write anything where the shell reports.
func FuzzReports(f *testing.F) {
	f.Add("\x00done 1 2 3 /\n\x00")
	f.Add("\x00exit 1 999\x00done")
	f.Fuzz(func(t *testing.T, noise string) {
		var r reports
		r.add([]byte(noise))
		require.True(t, r.add([]byte("\x00\x00done 7 1 2 /a b\n\x00A=1\n#end\x00")))
		require.Equal(t, outcome{7, 1}, r.done)
		require.Equal(t, state{dir: "/a b", script: "A=1\n#end"}, r.state)
	})
}
