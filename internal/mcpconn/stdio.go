package mcpconn

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A command that is being closed gets exitPatience after the end of its input, and again after SIGTERM.
const (
	exitPatience = 250 * time.Millisecond
	pipePatience = 50 * time.Millisecond // for the last output of one that has exited
)

// Environ returns what a child process sees: the few variables of this process that any program needs, and the given ones.
func Environ(given map[string]string) []string {
	env := []string{} // nil would mean all of ours
	for _, name := range []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range given {
		env = append(env, name+"="+value)
	}
	return env
}

// A command is a server on the other end of two pipes. The SDK's own transport would
// wait for the rest of a line of garbage, and for ever on a pipe that is full.
type command struct {
	cmd    *exec.Cmd
	family *family
	exited chan struct{}
	stderr tail

	writing       sync.Mutex
	stdin, stdout *os.File
	lines         *bufio.Scanner
	stopped       sync.Once
}

func openStdio(config Config) (link, mcp.Transport, error) {
	c := &command{cmd: exec.Command(config.Command[0], config.Command[1:]...), exited: make(chan struct{})}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stderr, c.cmd.WaitDelay = config.Dir, Environ(config.Env), &c.stderr, pipePatience
	if err := c.start(); err != nil {
		c.stdin.Close()
		c.stdout.Close()
		return nil, nil, fmt.Errorf("starting the command: %w", err)
	}
	c.lines = bufio.NewScanner(c.stdout)
	c.lines.Buffer(nil, MaxMessageBytes)
	go func() {
		_ = c.cmd.Wait()                                           // ProcessState says how it ended
		_ = c.stdout.SetReadDeadline(time.Now().Add(pipePatience)) // a grandchild may hold the pipe open
		close(c.exited)
	}()
	return c, c, nil
}

func (c *command) start() (err error) {
	var input, output *os.File
	if input, c.stdin, err = os.Pipe(); err != nil {
		return err
	}
	defer input.Close()
	if c.stdout, output, err = os.Pipe(); err != nil {
		return err
	}
	defer output.Close()
	c.cmd.Stdin, c.cmd.Stdout = input, output
	c.family, err = startFamily(c.cmd)
	return err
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

// Write heeds a deadline but no cancellation, since half a message would spoil the stream.
func (c *command) Write(ctx context.Context, msg jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	deadline, _ := ctx.Deadline()
	_ = c.stdin.SetWriteDeadline(deadline) // it fails only if the write will
	n, err := c.stdin.Write(append(data, '\n'))
	if errors.Is(err, os.ErrDeadlineExceeded) && n == 0 {
		<-ctx.Done() // the SDK keeps the session if the context is to blame
	} else if err != nil {
		c.stdin.Close()
	}
	return err
}

// Close ends the command by ever stronger means, and then all that it has started.
func (c *command) Close() error {
	c.stopped.Do(func() {
		c.family.noteStrays()
		c.stdin.Close()
		if !c.exitsWithin(exitPatience) {
			c.family.terminate()
			c.exitsWithin(exitPatience)
		}
		c.family.kill()
		c.exitsWithin(exitPatience)
		c.stdout.Close()
	})
	return nil
}

func (c *command) exitsWithin(patience time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

func (c *command) close(farewell func()) {
	c.Close() // first, as it ends a write that is stuck
	farewell()
}

func (c *command) explain(err error) error {
	text := err.Error()
	if c.exitsWithin(2 * pipePatience) {
		text += fmt.Sprintf("; the command has ended (%v)", c.cmd.ProcessState)
	}
	if last := c.stderr.String(); last != "" {
		text += "; its stderr ends:\n" + last
	}
	return &reworded{text, err}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

const tailBytes = 2048

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > tailBytes {
		t.data, t.cut = t.data[:copy(t.data, t.data[len(t.data)-tailBytes:])], true
	}
	return len(p), nil
}

// String returns the text with no control characters but line breaks.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.data)
	if t.cut { // half a word could be half a secret
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && (r < ' ' || (r >= 0x7f && r < 0xa0)) {
			return ' '
		}
		return r
	}, text))
}
