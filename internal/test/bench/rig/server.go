package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const patience = time.Minute // for a server's start, or for a reply

// A Server is a program that is serving on loopback.
type Server struct {
	Family
	URL    string
	stop   context.CancelFunc
	exited chan struct{}
	log    bytes.Buffer // not to be read before it has exited
}

// Start runs the command for a free port in dir, and waits until it answers HTTP there.
func Start(ctx context.Context, dir string, command func(port string) []string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), exited: make(chan struct{})}
	args := command(s.URL[strings.LastIndexByte(s.URL, ':')+1:])
	ctx, s.stop = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...) //nolint:gosec // programs that the user chose
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GYMD_") || strings.HasPrefix(variable, "OPENENV_") // they set flags, such as a token
	})
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &s.log, &s.log, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := errors.Join(listener.Close(), cmd.Start()); err != nil {
		s.stop()
		return nil, err
	}
	s.Family = Family(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // an early end shows in the log
		close(s.exited)
	}()
	for giveUp := time.After(patience); ; {
		select {
		case <-time.After(20 * time.Millisecond):
			if response, err := (&http.Client{Timeout: patience}).Get(s.URL + "/health"); err == nil {
				return s, response.Body.Close()
			}
			continue
		case <-s.exited:
		case <-giveUp:
		}
		return nil, fmt.Errorf("%s did not start:\n%s", args[0], s.Stop())
	}
}

// Stop ends the server and returns the last of what it printed. It may be called again.
func (s *Server) Stop() []byte {
	s.stop()
	<-s.exited
	return s.log.Bytes()[max(s.log.Len()-2000, 0):]
}

// A Socket is a trainer's WebSocket.
type Socket struct{ *websocket.Conn }

// Dial opens a socket on a path of the server, such as /ws.
func (s *Server) Dial(path string) (Socket, error) {
	dialer := websocket.Dialer{HandshakeTimeout: patience, ReadBufferSize: 1024, WriteBufferSize: 1024}
	conn, response, err := dialer.Dial("ws"+strings.TrimPrefix(s.URL, "http")+path, nil)
	if err != nil {
		return Socket{}, err
	}
	return Socket{conn}, response.Body.Close()
}

// Ask sends a message, whose reply must hold all that is wanted.
func (s Socket) Ask(message string, wanted ...string) error {
	if err := errors.Join(s.SetReadDeadline(time.Now().Add(patience)), s.WriteMessage(websocket.TextMessage, []byte(message))); err != nil {
		return err
	}
	_, reply, err := s.ReadMessage()
	for _, part := range wanted {
		if err == nil && !bytes.Contains(reply, []byte(part)) {
			err = fmt.Errorf("the reply to %s has no %s: %.500s", message, part, reply)
		}
	}
	return err
}
