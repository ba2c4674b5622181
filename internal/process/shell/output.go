package shell

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A clip keeps the start and the end of what is added to it.
type clip struct {
	limit      int
	head, tail []byte
	total      int64
}

func (c *clip) add(p []byte) {
	c.total += int64(len(p))
	n := min(len(p), c.limit/2-len(c.head))
	c.head, p = append(c.head, p[:n]...), p[n:]
	room := c.limit - c.limit/2
	if c.tail = append(c.tail, p[max(len(p)-room, 0):]...); len(c.tail) > room {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-room:])]
	}
}

// take returns the text, and starts afresh.
func (c *clip) take() string {
	head, tail, gap := c.head, c.tail, ""
	if c.total > int64(c.limit) { // cut between characters
		for i := len(head) - 1; i >= 0 && i > len(head)-utf8.UTFMax; i-- {
			if utf8.RuneStart(head[i]) && !utf8.FullRune(head[i:]) {
				head = head[:i]
			}
		}
		for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
			tail = tail[1:]
		}
		gap = fmt.Sprintf("\n[%d bytes left out]\n", c.total-int64(len(head)+len(tail)))
	}
	*c = clip{limit: c.limit}
	return strings.ToValidUTF8(string(head)+gap+string(tail), "\uFFFD")
}
