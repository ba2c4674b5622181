package mcpconn

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/process"
)

// A command is a server on the other end of two pipes. The SDK's own transport would
// wait for the rest of a line of garbage, and for ever on a pipe that is full.
type command struct {
	*process.Child
	config    Config
	inspector *inspector
	ids       *requestIDs
	writing   sync.Mutex

	lines        boundedLines
	strayAnswers int
	lastNoise    atomic.Pointer[string]
	garbled      atomic.Bool
}

func openStdio(ctx context.Context, config Config, in *inspector) (_ link, err error) {
	var child *process.Child
	if config.Spawn != nil {
		child, err = config.Spawn(ctx, config.Dir, config.Env)
	} else {
		child, err = process.Start(process.Command{Args: config.Command, Dir: config.Dir, Env: process.Environ(config.Env)})
	}
	if err != nil {
		if _, dirErr := os.Stat(cmp.Or(config.Dir, ".")); dirErr != nil { // exec blames the program
			return nil, fmt.Errorf("the command's folder: %w", dirErr)
		}
		return nil, fmt.Errorf("starting the command: %w", err)
	}
	return &command{Child: child, config: config, inspector: in, ids: newRequestIDs(), lines: boundedLines{from: bufio.NewReader(child.Out)}}, nil
}

func (c *command) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *command) SessionID() string                               { return "" }

// endedByItself reports whether the command has ended, other than by a signal to stop it or the program that it is a shell for.
func (c *command) endedByItself() bool {
	state := c.Status()
	if state == nil {
		return false
	}
	signal := syscall.Signal(state.ExitStatus() - 128)
	if state.Signaled() {
		signal = state.Signal()
	}
	return signal != syscall.SIGKILL && signal != syscall.SIGTERM
}

// Write heeds a deadline but no cancellation, since half a message would corrupt the stream.
func (c *command) Write(ctx context.Context, msg jsonrpc.Message) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	msg, err := c.ids.disguise(msg)
	if err != nil {
		return err
	}
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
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
	if noise := c.lastNoise.Load(); noise != nil {
		text += fmt.Sprintf("; the last line of its stdout that is not JSON-RPC is %q", c.quote(*noise))
	}
	if last := c.LastLines(); last != "" {
		text += "; its stderr ends:\n" + last
	}
	return &reworded{text, err}
}
