package wire

import (
	"strings"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// Opening returns the first message of a model's conversation, from a reset: the prompt,
// and the observation unless that is empty or repeats the prompt.
func Opening(prompt string, observation []byte) string {
	var parts []string
	if prompt != "" {
		parts = append(parts, prompt)
	}
	if len(observation) > len("{}") && (prompt == "" || jsonx.Text(jsonx.Member(observation, "prompt")) != prompt) {
		parts = append(parts, string(observation))
	}
	return strings.Join(parts, "\n\n")
}
