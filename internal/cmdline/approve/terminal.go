// Package approve asks a person at a terminal whether a mounted tool may be called.
package approve

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
)

// A Terminal asks one question at a time. It is safe for concurrent use.
type Terminal struct {
	tty     io.ReadWriteCloser
	turn    chan struct{}
	waiting chan chan<- string // while a question is open, holds the channel for its answer
	gone    chan struct{}
}

// OpenTerminal opens the process's own terminal, which works even if stdin and stdout carry MCP.
func OpenTerminal() (*Terminal, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("there is no terminal on which to ask for approval: %w", err)
	}
	return NewTerminal(tty), nil
}

// NewTerminal asks on tty, which it takes over.
func NewTerminal(tty io.ReadWriteCloser) *Terminal {
	t := &Terminal{tty: tty, turn: make(chan struct{}, 1), waiting: make(chan chan<- string, 1), gone: make(chan struct{})}
	go t.listen()
	return t
}

// listen drops lines that are typed while no question is open, so that none approves a call unseen.
func (t *Terminal) listen() {
	defer close(t.gone)
	for lines := bufio.NewScanner(t.tty); lines.Scan(); {
		select {
		case answer := <-t.waiting:
			answer <- lines.Text()
		default:
		}
	}
}

// Approve is a [mount.Approver]. Only y and yes approve.
func (t *Terminal) Approve(ctx context.Context, request mount.ApprovalRequest) (bool, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	answer := make(chan string, 1)
	t.waiting <- answer
	defer func() {
		select {
		case <-t.waiting:
		default:
		}
	}()
	if _, err := fmt.Fprintf(t.tty, "\nCall %s on %s with %s\nAllow? [y/N] ", terminal.Exact(request.Tool), terminal.Exact(request.Label), terminal.Exact(string(request.Arguments))); err != nil {
		return false, err
	}
	var line string
	select {
	case line = <-answer:
	case <-t.gone:
		if len(answer) == 0 {
			return false, errors.New("the terminal's input has ended")
		}
		line = <-answer
	case <-ctx.Done():
		fmt.Fprintln(t.tty, "\nThe question has lapsed, and the call was not made.")
		return false, ctx.Err()
	}
	line = strings.ToLower(strings.TrimSpace(line))
	return line == "y" || line == "yes", nil
}

// Close closes the terminal.
func (t *Terminal) Close() error { return t.tty.Close() }
