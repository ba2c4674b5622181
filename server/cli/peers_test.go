package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParsePeers(t *testing.T) {
	peers, err := parsePeers([]string{"http://gymd-{0..1}.peers:8000", "r{8..9}=http://127.0.0.1:800{8..9}"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"gymd-0": "http://gymd-0.peers:8000", "gymd-1": "http://gymd-1.peers:8000", "r8": "http://127.0.0.1:8008", "r9": "http://127.0.0.1:8009",
	}, peers)

	for value, want := range map[string]string{"http://g-{3..1}": "must rise", "http://g-{0..99999}": "4096 peers", "http://10.0.0.{1..2}": "NAME=URL"} {
		_, err := parsePeers([]string{value})
		assert.ErrorContains(t, err, want)
	}
}
