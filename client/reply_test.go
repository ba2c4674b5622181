package client

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{`[]`, ` [1, "a,\"]\\", {"b":[2,3]} ] `, `["\`, `[[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		parts := split(text, '[')
		var want []json.RawMessage
		if json.Unmarshal(text, &want) != nil {
			return
		}
		require.Len(t, parts, len(want))
		for i := range want {
			require.True(t, bytes.Equal(want[i], parts[i]), "%s is not %s", parts[i], want[i])
		}
	})
}
