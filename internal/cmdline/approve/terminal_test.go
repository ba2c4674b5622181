package approve_test

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/cmdline/approve"
)

// A person is the other end of a terminal.
type person struct {
	net.Conn
	terminal *approve.Terminal
	screen   chan string
}

type verdict struct {
	approved bool
	err      error
}

func sit(t *testing.T) *person {
	near, far := net.Pipe()
	p := &person{Conn: near, terminal: approve.NewTerminal(far), screen: make(chan string, 10)}
	t.Cleanup(func() { p.terminal.Close() })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := near.Read(buffer)
			if err != nil {
				return
			}
			p.screen <- string(buffer[:n])
		}
	}()
	return p
}

func (p *person) ask(ctx context.Context, arguments string) <-chan verdict {
	verdicts := make(chan verdict, 1)
	go func() {
		approved, err := p.terminal.Approve(ctx, mount.ApprovalRequest{Label: "files", Tool: "delete", Arguments: []byte(arguments)})
		verdicts <- verdict{approved, err}
	}()
	synctest.Wait()
	return verdicts
}

func (p *person) say(line string) {
	_, _ = io.WriteString(p, line+"\n")
	synctest.Wait()
}

func TestOnlyYesApproves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sit(t)
		for line, want := range map[string]bool{"y": true, " YES ": true, "": false, "n": false, "yes, but": false} {
			verdicts := p.ask(t.Context(), `{"path":"a"}`)
			require.Equal(t, "\nCall delete on files with {\"path\":\"a\"}\nAllow? [y/N] ", <-p.screen)
			p.say(line)
			require.Equal(t, verdict{approved: want}, <-verdicts, line)
		}
	})
}

func TestQuestionsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sit(t)
		first, second := p.ask(t.Context(), "1"), p.ask(t.Context(), "2")
		require.Len(t, p.screen, 1)
		p.say("n")
		require.Len(t, p.screen, 2)
		p.say("y")
		require.Equal(t, []verdict{{approved: false}, {approved: true}}, []verdict{<-first, <-second})
	})
}

func TestALateAnswerApprovesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sit(t)
		ctx, cancel := context.WithCancel(t.Context())
		first := p.ask(ctx, "1")
		cancel()
		require.ErrorIs(t, (<-first).err, context.Canceled)
		p.say("y")
		second := p.ask(t.Context(), "2")
		require.Empty(t, second)
		p.Close()
		require.ErrorContains(t, (<-second).err, "input has ended")
	})
}

func TestAModelsTextStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := sit(t)
		p.ask(t.Context(), "\x1b[2K\r\n\u202e\u009bé")
		shown := <-p.screen
		require.Contains(t, shown, `\x1b[2K\r\n\u202e\u009bé`)
		require.Equal(t, 2, strings.Count(shown, "\n"))
	})
}
