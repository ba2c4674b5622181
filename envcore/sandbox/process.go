package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A process is one episode's confined Python. Between steps it is stopped, so that
// code can't run on in the background.
type process struct {
	os             *os.Process
	parent         *parent
	exit           *exit
	channel        *net.UnixConn
	lines          *bufio.Reader
	stdout, stderr output
	clock          *clock
	scratch        string // its folder on the host; empty if the kernel bounds it
}

func startProcess(ctx context.Context, from *parent) (_ *process, err error) {
	p := &process{parent: from}
	defer func() {
		if err != nil {
			p.close() // a process that did start ends when it finds its channel closed
		}
	}()
	if p.stdout.File, err = newOutputFile(); err != nil {
		return nil, err
	}
	if p.stderr.File, err = newOutputFile(); err != nil {
		return nil, err
	}
	channel, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	p.channel, p.lines = channel, bufio.NewReader(channel)
	number, exit, err := from.fork(far, p.stdout.File, p.stderr.File)
	_ = far.Close()
	if err != nil {
		return nil, err
	}
	if p.exit = exit; from.folder != "" {
		p.scratch = filepath.Join(from.folder, strconv.FormatUint(number, 10))
	}

	// No code has run yet, so this one message can be trusted.
	var hello struct {
		PID     int    `json:"pid"`
		Failure string `json:"failure"`
	}
	deadline, _ := ctx.Deadline()
	_ = channel.SetReadDeadline(deadline)
	line, err := p.lines.ReadBytes('\n')
	if err != nil {
		return nil, fmt.Errorf("its process did not answer: %w", err)
	}
	if jsonx.Unmarshal(line, &hello) != nil || hello.PID <= 0 {
		return nil, errors.New(hello.Failure)
	}
	if p.os, err = os.FindProcess(hello.PID); err != nil {
		return nil, err
	}
	p.clock = newClock(hello.PID)
	return p, nil
}

// alive sends white space, which fails if the process has died.
func (p *process) alive() bool {
	_, err := p.channel.Write([]byte(" "))
	return err == nil
}

// hasWritten reports whether something from the process is waiting to be read.
func (p *process) hasWritten() (waiting bool) {
	raw, err := p.channel.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _, _ := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			waiting = n > 0
		})
	}
	return waiting || p.lines.Buffered() > 0
}

// signal ignores errors: a process that is gone shows when its channel is next used.
func (p *process) signal(sig os.Signal) { _ = p.os.Signal(sig) }

func (p *process) close() {
	if p.os != nil {
		p.signal(os.Kill)
		_ = p.os.Release()
	}
	if p.channel != nil {
		_ = p.channel.Close()
	}
	_, _ = p.stdout.Close(), p.stderr.Close()
}
