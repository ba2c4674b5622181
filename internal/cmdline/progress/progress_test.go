package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressRedrawsATerminalAndIsRareAndPlainElsewhere(t *testing.T) {
	for terminal, want := range map[bool]string{
		true: "\r\x1b[K[======                  ] 2/8" +
			"\r\x1b[K[============            ] 4/8, 2s left" +
			"\r\x1b[K[==================      ] 6/8, 1 with a fault, 20s left\r\x1b[K",
		false: "[==================      ] 6/8, 1 with a fault, 20s left\n",
	} {
		var out strings.Builder
		bar, start := Bar{out: &out, terminal: terminal}, time.Now()
		bar.Update(start, 2, 8, 0, "")
		bar.Update(start.Add(time.Millisecond), 3, 8, 0, "")
		bar.Update(start.Add(time.Second), 4, 8, 0, "")
		bar.Update(start.Add(40*time.Second), 6, 8, 1, "with a fault")
		bar.Clear()
		assert.Equal(t, want, out.String())
	}
}
