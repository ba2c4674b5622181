package bench

import (
	"bytes"
	"fmt"
	"slices"
)

// responseInStream returns the one JSON-RPC response among server-sent events.
func responseInStream(stream []byte) ([]byte, error) {
	messages := eventData(stream)
	if len(messages) > 1 { // a lone message is left to the checker, which seldom needs to parse it
		messages = slices.DeleteFunc(messages, isNotification)
	}
	if len(messages) != 1 {
		return nil, wrongReply(fmt.Errorf("the event stream has %d responses", len(messages)), stream)
	}
	return messages[0], nil
}

// eventData returns the data of each event that is complete and has any.
func eventData(stream []byte) (events [][]byte) {
	var data []byte
	for line := range bytes.Lines(stream) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, value...)
		} else if len(bytes.TrimRight(line, "\r\n")) == 0 {
			if data = bytes.TrimSpace(data); len(data) > 0 {
				events = append(events, data)
			}
			data = nil
		}
	}
	return events
}

func isNotification(data []byte) bool {
	message, err := parseObject("the message", data)
	return err == nil && message["method"] != nil && message["id"] == nil
}
