package taskrow

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// chatStart knows a chat that was saved as text, as in a cell of a table.
var chatStart = regexp.MustCompile(`^\s*\[\s*\{\s*["'](role|content)["']\s*:`)

func (v Value) isChat() bool {
	if v.Kind == Nested {
		return strings.HasPrefix(strings.TrimLeft(v.Text[1:], " \t\r\n"), "{") && v.Text[0] == '['
	}
	text := strings.TrimSpace(v.Text)
	if !strings.HasPrefix(text, "[") || !chatStart.MatchString(text) {
		return false
	}
	var list json.RawMessage // one that more text follows is only quoted by the prompt
	return json.NewDecoder(strings.NewReader(text)).Decode(&list) != nil || len(list) == len(text)
}

// readPrompt returns either text or a chat.
func readPrompt(c cell) (string, []envcore.Message, error) {
	if c.isChat() {
		chat, err := readChat([]byte(strings.TrimSpace(c.Text)))
		if err != nil {
			return "", nil, fmt.Errorf("%q: %w", c.name, err)
		}
		return "", chat, nil
	} else if c.Kind == Nested {
		return "", nil, fmt.Errorf("%q must be text or a number, or a list of chat messages, not %.40s", c.name, c.Text)
	}
	return c.Text, nil, nil
}

func readChat(data []byte) (chat []envcore.Message, err error) {
	syntax := jsonx.Elements(data, func(element []byte) {
		m, cause := readMessage(element)
		if chat = append(chat, m); cause != nil && err == nil {
			err = fmt.Errorf("message %d: %w", len(chat), cause)
		}
	})
	switch last := lastUser(chat); {
	case syntax != nil:
		return nil, fmt.Errorf("the chat is not valid JSON: %w", syntax)
	case err != nil:
		return nil, err
	case last == nil:
		return nil, errors.New(`the chat has no message with the role "user"`)
	case strings.TrimSpace(last.Content) == "":
		return nil, errors.New("the user's message is empty")
	}
	return chat, nil
}

func readMessage(data []byte) (m envcore.Message, err error) {
	var content []byte
	syntax := jsonx.Members(data, func(name, value []byte) {
		if string(name) == "content" {
			content = value
		} else if string(name) == "role" && jsonx.Kind(value) == '"' {
			m.Role = jsonx.Text(value)
		} else if v := FromJSON(value); !v.blank() && !v.emptyNested() {
			err = fmt.Errorf("its %.40q would be lost, as a message has only a role and content", name)
		}
	})
	switch {
	case syntax != nil:
		return m, syntax
	case m.Role == "":
		return m, errors.New("it has no role")
	case err != nil:
		return m, err
	case jsonx.Kind(content) == '"':
		m.Content = jsonx.Text(content)
	case jsonx.Kind(content) == '[':
		m.Content, err = joinParts(content)
	default:
		err = errors.New("its content must be text or a list of text parts")
	}
	return m, err
}

func joinParts(list []byte) (text string, err error) {
	var texts []string
	_ = jsonx.Elements(list, func(part []byte) { // its syntax is checked
		kind, text := jsonx.Text(jsonx.Member(part, "type")), jsonx.Member(part, "text")
		if jsonx.Kind(text) != '"' || (kind != "text" && kind != "input_text") {
			err = fmt.Errorf("the part %.60s would be lost, as only text can be served", part)
		}
		texts = append(texts, jsonx.Text(text))
	})
	return strings.Join(texts, "\n"), err
}

func lastUser(chat []envcore.Message) *envcore.Message {
	for i := len(chat) - 1; i >= 0; i-- {
		if chat[i].Role == "user" {
			return &chat[i]
		}
	}
	return nil
}

// chatText names the speakers only if the chat is more than instructions and a question.
func chatText(chat []envcore.Message) string {
	dialogue := slices.ContainsFunc(chat, func(m envcore.Message) bool { return m.Role != "user" && m.Role != "system" && m.Role != "developer" })
	turns := make([]string, 0, 4)
	for _, m := range chat {
		if dialogue {
			turns = append(turns, m.Role+": "+m.Content)
		} else if m.Content != "" {
			turns = append(turns, m.Content)
		}
	}
	return strings.Join(turns, "\n\n")
}

func chatHolds(chat, text cell) bool {
	if !chat.isChat() || text.Kind == Nested {
		return false
	}
	_, messages, _ := readPrompt(chat) // a broken chat holds nothing
	return strings.Contains(chatText(messages), strings.TrimSpace(text.Text))
}
