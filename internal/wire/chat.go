package wire

import (
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// OpeningChat returns the messages that open a model's conversation, from a reset's metadata and
// observation. They are the task's own if its prompt is a chat, and otherwise one from the user.
func OpeningChat(metadata, observation []byte) []envcore.Message {
	prompt := jsonx.Text(jsonx.Member(metadata, "prompt"))
	text := opening(prompt, observation)
	var chat []envcore.Message
	err := jsonx.Unmarshal(jsonx.Member(metadata, "messages"), &chat)
	lacksRole := func(m envcore.Message) bool { return m.Role == "" }
	if err != nil || prompt == "" || len(chat) == 0 || slices.ContainsFunc(chat, lacksRole) { // an environment may have its own use for the name
		return []envcore.Message{{Role: "user", Content: text}}
	}
	switch last := &chat[len(chat)-1]; {
	case text == prompt:
	case last.Role == "user": // many chat templates refuse two turns of the user in a row
		last.Content += text[len(prompt):]
	default:
		chat = append(chat, envcore.Message{Role: "user", Content: string(observation)})
	}
	return chat
}

// opening returns the first message of a model's conversation, from a reset: the prompt,
// and the observation unless that is empty or repeats the prompt.
func opening(prompt string, observation []byte) string {
	var parts []string
	if prompt != "" {
		parts = append(parts, prompt)
	}
	if len(observation) > len("{}") && (prompt == "" || jsonx.Text(jsonx.Member(observation, "prompt")) != prompt) {
		parts = append(parts, string(observation))
	}
	return strings.Join(parts, "\n\n")
}
