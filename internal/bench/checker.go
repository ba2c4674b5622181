package bench

import (
	"bytes"
	"fmt"
)

// A checker decides whether replies are right.
//
// Parsing each one would make the load slower than the servers it measures. So a reply
// that equals the last good one, but for the new message, passes on that comparison.
type checker struct {
	inspect  func(reply, message []byte) error
	lastGood [][]byte // the text around its messages
	expected []byte
}

func (c *checker) check(reply, message []byte) error {
	c.expected = appendJoined(c.expected[:0], c.lastGood, message)
	if c.lastGood != nil && bytes.Equal(reply, c.expected) {
		return nil
	}
	if err := c.inspect(reply, message); err != nil {
		return wrongReply(err, reply)
	}
	c.lastGood = bytes.Split(bytes.Clone(reply), message)
	return nil
}

func wrongReply(cause error, reply []byte) error {
	return fmt.Errorf("%w; the reply was: %s", cause, reply)
}
