package terminal

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// A reward or a component that is not finite would be a fault, which the code under test could then cause at will.
func FuzzReadReward(f *testing.F) {
	f.Add([]byte(`{"reward": 1, "a": true}`), []byte("0.5"))
	f.Add([]byte(`{"a": 1e999}`), []byte("1"))
	f.Add([]byte{}, []byte("-Infinity"))
	f.Fuzz(func(t *testing.T, asJSON, asText []byte) {
		files := map[string][]byte{rewardText: asText}
		if len(asJSON) > 0 {
			files[rewardJSON] = asJSON
		}
		if score, err := readReward(files, defaults.rewardKey); err == nil {
			_, err := json.Marshal(score)
			require.NoError(t, err)
		}
	})
}
