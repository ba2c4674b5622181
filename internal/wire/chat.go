package wire

import (
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// OpeningChat returns the messages that open a model's conversation, from a reset's metadata and
// observation. They are the task's own if its prompt is a chat, and otherwise one from the user.
// The observation follows the prompt, unless it is empty or repeats it.
func OpeningChat(metadata, observation []byte) []envcore.Message {
	prompt := jsonx.Text(jsonx.Member(metadata, "prompt"))
	text := prompt
	if len(observation) > len("{}") && prompt == "" {
		text = string(observation)
	} else if len(observation) > len("{}") && jsonx.Text(jsonx.Member(observation, "prompt")) != prompt {
		text += "\n\n" + string(observation)
	}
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
