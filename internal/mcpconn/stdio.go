package mcpconn

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/process"
)

// A command is a server on the other end of two pipes. The SDK's own transport would
// wait for the rest of a line of garbage, and for ever on a pipe that is full.
type command struct {
	*process.Child
	lines   *bufio.Scanner
	writing sync.Mutex
}

func openStdio(config Config) (link, mcp.Transport, error) {
	child, err := process.Start(process.Command{Args: config.Command, Dir: config.Dir, Env: process.Environ(config.Env)})
	if err != nil {
		return nil, nil, fmt.Errorf("starting the command: %w", err)
	}
	c := &command{Child: child, lines: bufio.NewScanner(child.Out)}
	c.lines.Buffer(nil, MaxMessageBytes)
	return c, c, nil
}

func (c *command) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *command) SessionID() string                               { return "" }

func (c *command) Read(context.Context) (jsonrpc.Message, error) {
	for c.lines.Scan() {
		line := bytes.TrimSpace(c.lines.Bytes())
		if len(line) == 0 {
			continue
		}
		msg, err := jsonrpc.DecodeMessage(bytes.Clone(line)) // the message may point into it
		if err != nil {
			return nil, fmt.Errorf("the server wrote a line that is not JSON-RPC (logs belong on stderr): %.200q", line)
		}
		return msg, nil
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	return nil, io.EOF
}

// Write heeds a deadline but no cancellation, since half a message would corrupt the stream.
func (c *command) Write(ctx context.Context, msg jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	deadline, _ := ctx.Deadline()
	_ = c.In.SetWriteDeadline(deadline) // it fails only if the write will
	n, err := c.In.Write(append(data, '\n'))
	if errors.Is(err, os.ErrDeadlineExceeded) && n == 0 {
		<-ctx.Done() // the SDK keeps the session if the context is to blame
	} else if err != nil {
		c.In.Close()
	}
	return err
}

func (c *command) Close() error {
	c.Child.Close()
	return nil
}

func (c *command) close(endSession func()) {
	c.Close() // first, as it ends a write that is stuck
	endSession()
}

func (c *command) explain(err error) error {
	text := err.Error()
	if status := c.Status(); status != nil {
		text += fmt.Sprintf("; the command has ended (%v)", status)
	}
	if last := c.LastLines(); last != "" {
		text += "; its stderr ends:\n" + last
	}
	return &reworded{text, err}
}
