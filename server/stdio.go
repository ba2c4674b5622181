package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/gymd-dev/gymd/internal/wire"
)

// ServeStdio serves one session of the first environment to a desktop host, as standard
// MCP with one message on each line. The session needs no token and never expires.
//
// It returns when in or ctx ends, or the server is closed. A read of in may then still be waiting.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	c := caller{environment: s.sessions.envs[0], who: agents}
	g, refused := s.sessions.openForAgent(c, fromRequest)
	if refused != nil {
		return refused
	}
	defer s.sessions.release(g.session)
	lines := newStream("", func(data []byte) error {
		_, err := out.Write(append(data, '\n'))
		return err
	})
	defer lines.Close()
	if _, err := c.mcpServer().Connect(g.agent.Context(ctx), lines, nil); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- c.readLines(ctx, bufio.NewReader(in), lines) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	case <-g.ctx.Done():
	case <-lines.closed:
	}
	return nil
}

func (c caller) readLines(ctx context.Context, in *bufio.Reader, lines *stream) error {
	for {
		line, err := readLine(in, c.config.MaxMessageBytes)
		var failure *wire.RPCError
		if errors.Is(err, errTooLarge) {
			failure, err = wire.RPCErrorf(wire.RPCInvalidRequest, "%s", c.errTooLarge().Message), nil
		} else if len(bytes.TrimSpace(line)) > 0 {
			c.mcpServer()
			failure = lines.deliver(ctx, message{data: line}, nil)
		}
		if failure != nil {
			req, _ := wire.ParseRPC(line) // only for the id
			if err := lines.write(wire.AppendRPCResponse(nil, req.ID, nil, failure)); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) { // requests that were piped in still get their replies
			select {
			case <-lines.answered():
			case <-time.After(c.config.StepTimeout + closeGrace):
			}
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine reads up to a newline. A line that passes the limit is skipped, with errTooLarge.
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
		return nil, errTooLarge
	}
	return line, err
}
