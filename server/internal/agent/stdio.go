package agent

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// ServeStdio serves one session of env as standard MCP, with one message on each line.
func (h *Handler) ServeStdio(ctx context.Context, env *session.Env, in io.Reader, out io.Writer) error {
	c := session.Caller{Env: env, Role: session.Agent}
	access, refused := h.Sessions.OpenForAgent(c, session.Temporary)
	if refused != nil {
		return refused
	}
	defer h.Sessions.Release(access.Session)
	lines := newStream("", func(data []byte) error {
		_, err := out.Write(append(data, '\n'))
		return err
	})
	defer lines.Close()
	if _, err := c.Env.MCPServer().Connect(access.Agent.Context(ctx), lines, nil); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- h.readLines(ctx, access.Session, bufio.NewReader(in), lines) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	case <-access.Context.Done():
	case <-lines.closed:
	}
	return nil
}

func (h *Handler) readLines(ctx context.Context, s *session.Session, in *bufio.Reader, lines *stream) error {
	for {
		line, err := readLine(in, h.Budget.MaxMessage)
		var failure *wire.RPCError
		if errors.Is(err, memory.ErrTooLarge) {
			failure, err = wire.RPCErrorf(wire.RPCInvalidRequest, "%s", h.Budget.Refusal(err).Message), nil
		} else if len(bytes.TrimSpace(line)) > 0 {
			s.Env.MCPServer()
			failure = lines.deliver(ctx, memory.Message{Data: line}, nil)
		}
		if failure != nil {
			req, _ := wire.ParseRPC(line) // only for the id
			if err := lines.write(wire.AppendRPCResponse(nil, req.ID, nil, failure), jsonrpc.ID{}); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) { // requests that were piped in still get their replies
			awaitReplies(s, lines)
			return nil
		} else if err != nil {
			return err
		}
	}
}

// awaitReplies waits for the replies to all calls. Some never get one, so it gives up once the session is at rest.
func awaitReplies(s *session.Session, lines *stream) {
	for {
		before := s.Status()
		select {
		case <-lines.answered():
			return
		case <-time.After(s.Env.Options.StepTimeout + session.CloseGrace):
		}
		if !before.Busy && s.Status() == before {
			return
		}
	}
}

// readLine reads up to a newline. A line that passes the limit is skipped, with memory.ErrTooLarge.
func readLine(in *bufio.Reader, limit int64) (line []byte, err error) {
	var size int64
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = in.ReadSlice('\n')
		if size += int64(len(bytes.TrimSuffix(part, []byte("\n")))); size <= limit {
			line = append(line, part...)
		}
	}
	if size > limit {
		return nil, memory.ErrTooLarge
	}
	return line, err
}
