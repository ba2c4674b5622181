//go:build unix

package process

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"syscall"
)

// Spawn forks a child that stands in for a command. The child must lead a process group. On its socket it gets
// one byte with the pipes for its input, its output and what it prints, and then the settings, up to the socket's end.
func (p *Parent) Spawn(ctx context.Context, settings []byte) (*Child, error) {
	f, err := p.Fork(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Conn.Close()
	farIn, in, inErr := os.Pipe()
	out, farOut, outErr := os.Pipe()
	printed, farPrinted, printedErr := os.Pipe()
	defer closeAll(farIn, farOut, farPrinted)
	if err = cmp.Or(inErr, outErr, printedErr); err == nil {
		_, _, err = f.Conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(farIn.Fd()), int(farOut.Fd()), int(farPrinted.Fd())), nil)
	}
	if err == nil {
		_, err = f.Conn.Write(settings)
	}
	if err != nil {
		f.Close()
		closeAll(in, out, printed)
		return nil, err
	}
	c := &Child{In: in, Out: out, cmd: &exec.Cmd{Process: f.Process}}
	c.watch(printed, nil, func() syscall.WaitStatus {
		select {
		case status := <-f.Exit: // the parent has killed its group
			return status
		case <-p.Life.Done():
			if f.Signal(syscall.Signal(0)) == nil { // else its number may be another's
				c.signalGroup(syscall.SIGKILL)
			}
			return syscall.WaitStatus(syscall.SIGKILL)
		}
	})
	return c, nil
}
