package mcpconn

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/time/rate"
)

const (
	// maxNoiseBytes bounds what a command may print between two messages.
	maxNoiseBytes = 16 << 20

	// maxStrayAnswers bounds the guesses at a request's id. See [requestIDs].
	maxStrayAnswers = 16

	maxQuotedBytes = 4 << 10
)

// A NoiseLog logs the lines of stdout that are not JSON-RPC: twenty at once, and then one a second.
// Connections may share one.
type NoiseLog struct {
	log   *slog.Logger
	limit *rate.Limiter
}

// NewNoiseLog returns a NoiseLog that writes warnings to log.
func NewNoiseLog(log *slog.Logger) *NoiseLog {
	return &NoiseLog{log, rate.NewLimiter(rate.Every(time.Second), 20)}
}

// Read returns the next message, and skips whatever else the command prints.
func (c *command) Read(context.Context) (jsonrpc.Message, error) {
	for skipped := 0; ; {
		line, err := c.lines.next()
		if len(line) == 0 && err != nil {
			return nil, io.EOF
		}
		msg, noise := c.decode(bytes.TrimSpace(line))
		if len(noise) > 0 {
			c.skip(noise)
		}
		switch skipped += len(line); {
		case msg != nil:
			return msg, nil
		case skipped > maxNoiseBytes:
			c.garbled.Store(true)
			return nil, fmt.Errorf("the server wrote over %d MiB that is not JSON-RPC (logs belong on stderr)", maxNoiseBytes>>20)
		case c.strayAnswers > maxStrayAnswers:
			c.garbled.Store(true)
			return nil, fmt.Errorf("the server wrote over %d answers to requests that were never made", maxStrayAnswers)
		}
	}
}

// decode splits a line into a message and noise, of which either may be missing.
// An answer may follow noise on its line, since a print need not end with a newline when its buffer is flushed.
func (c *command) decode(line []byte) (_ jsonrpc.Message, noise []byte) {
	if !bytes.HasSuffix(line, []byte("}")) {
		return nil, line
	}
	msg, err := jsonrpc.DecodeMessage(c.inspector.pass(line))
	if err != nil {
		start := lastObject(line)
		if msg, err = jsonrpc.DecodeMessage(c.inspector.pass(nullForNaN(line[start:]))); err != nil {
			return nil, line
		}
		noise = line[:start]
	}
	switch answer, isAnswer := msg.(*jsonrpc.Response); {
	case isAnswer && !c.ids.restore(answer):
		c.strayAnswers++
		return nil, line
	case !isAnswer && len(noise) > 0: // a log of a request that the server got
		return nil, line
	}
	return msg, noise
}

func (c *command) skip(noise []byte) {
	text := string(noise[:min(len(noise), maxQuotedBytes)])
	c.lastNoise.Store(&text)
	if n := c.config.Noise; n != nil && n.limit.Allow() {
		n.log.Warn("skipped a line of the server's stdout that is not JSON-RPC", "line", c.quote(text))
	}
}

// quote shortens a line after it has hidden the secrets, so that none is cut in two.
func (c *command) quote(noise string) string {
	return fmt.Sprintf("%.300s", c.config.hide(context.Background(), noise))
}

// lastObject returns where the JSON object that ends a line starts, or 0 if there is none.
func lastObject(line []byte) int {
	depth, inString := 0, false
	for i := len(line) - 1; i >= 0; i-- {
		switch char := line[i]; {
		case char == '"':
			if backslashes := i - len(bytes.TrimRight(line[:i], `\`)); backslashes%2 == 0 {
				inString = !inString
			}
		case inString:
		case char == '}':
			depth++
		case char == '{':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return 0
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// nullForNaN rewrites what Python's json module makes of a number that is not finite, as Python's MCP SDK would have sent it.
func nullForNaN(message []byte) []byte {
	if !bytes.Contains(message, []byte("NaN")) && !bytes.Contains(message, []byte("Infinity")) {
		return message
	}
	return stringOrNaN.ReplaceAllFunc(message, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}
