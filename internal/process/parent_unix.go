//go:build unix

package process

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Parent is a warm Python process that forks children on request, over a socket on its descriptor 3.
//
// It sends a line of JSON when it is ready. A request is a new child's ID, with that child's own socket and
// other files attached. Once a child is gone, the parent sends its ID and its wait status. These numbers have
// 64 bits, and are little-endian. A child first writes a line to its own socket: {"pid": N} or {"failure": "why"}.
//
// When the socket closes, even by kill -9 of this process, the parent must end its children and exit.
// It has its own session and no guard, so that nothing kills it before it has cleaned up.
type Parent struct {
	*Child
	control *net.UnixConn
	exits   sync.Map // of chan syscall.WaitStatus, by ID
}

// StartParent starts cmd, whose SysProcAttr must not be nil, and decodes its first line into hello.
// log, if not nil, gets each line that the parent or its children print.
func StartParent(cmd *exec.Cmd, timeout time.Duration, hello any, log func(line string)) (*Parent, error) {
	control, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles, cmd.SysProcAttr.Setsid = []*os.File{far}, true
	p := &Parent{Child: &Child{cmd: cmd}, control: control}
	err = p.start(log)
	if closeAll(far); err != nil {
		_ = control.Close()
		return nil, err
	}
	_ = control.SetReadDeadline(time.Now().Add(timeout))
	messages := bufio.NewReader(control)
	if line, err := messages.ReadBytes('\n'); err != nil || json.Unmarshal(line, hello) != nil {
		p.Kill()
		ended, complaint := p.Close(), p.LastLines()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, fmt.Errorf("its Python was not ready within %v: %w", timeout, os.ErrDeadlineExceeded)
		} else if complaint == "" && ended != nil {
			return nil, fmt.Errorf("its Python ended with %w", ended)
		}
		return nil, errors.New(cmp.Or(complaint[strings.LastIndexByte(complaint, '\n')+1:], "its Python ended"))
	}
	_ = control.SetReadDeadline(time.Time{})
	go func() {
		for message := make([]uint64, 2); binary.Read(messages, binary.LittleEndian, message) == nil; {
			if exit, ok := p.exits.LoadAndDelete(message[0]); ok {
				exit.(chan syscall.WaitStatus) <- syscall.WaitStatus(message[1])
			}
		}
	}()
	return p, nil
}

// Close has the parent end its children, and waits for it. The error says if it didn't exit cleanly.
func (p *Parent) Close() error {
	_ = p.control.CloseWrite()
	<-p.Life.Done()
	_ = p.control.Close()
	return p.err
}

// A Fork is a child of a [Parent].
type Fork struct {
	*os.Process
	ID    uint64 // random, so that no other child can guess it
	Conn  *net.UnixConn
	Lines *bufio.Reader           // reads Conn
	Exit  chan syscall.WaitStatus // gets its status, unless the parent dies first
}

// Fork returns a new child, which gets files after its socket. It heeds only the deadline of ctx.
func (p *Parent) Fork(ctx context.Context, files ...*os.File) (*Fork, error) {
	return fork(ctx, p.control, &p.exits, files)
}

// Copy returns a copy of a child that is waiting for a request of the same form on its own socket. The parent must adopt the copy.
func (p *Parent) Copy(ctx context.Context, child *Fork) (*Fork, error) {
	return fork(ctx, child.Conn, &p.exits, nil)
}

func fork(ctx context.Context, control *net.UnixConn, exits *sync.Map, files []*os.File) (_ *Fork, err error) {
	conn, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	f := &Fork{ID: rand.Uint64(), Conn: conn, Lines: bufio.NewReader(conn), Exit: make(chan syscall.WaitStatus, 1)}
	defer func() {
		if err != nil {
			exits.Delete(f.ID)
			_ = conn.Close() // a child that did start ends when it finds this closed
		}
	}()
	fds := []int{int(far.Fd())}
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	exits.Store(f.ID, f.Exit)
	_, _, err = control.WriteMsgUnix(binary.LittleEndian.AppendUint64(nil, f.ID), syscall.UnixRights(fds...), nil)
	if closeAll(far); err != nil {
		return nil, err
	}

	deadline, _ := ctx.Deadline()
	_ = conn.SetReadDeadline(deadline)
	line, err := f.Lines.ReadBytes('\n')
	if err != nil {
		return nil, fmt.Errorf("its process did not answer: %w", err)
	}
	var hello struct { // the child has run nobody else's code yet, so this can be trusted
		PID     int    `json:"pid"`
		Failure string `json:"failure"`
	}
	if jsonx.Unmarshal(line, &hello) != nil || hello.PID <= 0 {
		return nil, errors.New(hello.Failure)
	}
	f.Process, err = os.FindProcess(hello.PID)
	return f, err
}

// Close kills the child. Its parent reaps it.
func (f *Fork) Close() { _, _, _ = f.Kill(), f.Release(), f.Conn.Close() }

// socketPair returns a connection, and its other end for a child.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	near, far := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer near.Close()
	conn, err := net.FileConn(near)
	if err != nil {
		closeAll(far)
		return nil, nil, err
	}
	return conn.(*net.UnixConn), far, nil
}
