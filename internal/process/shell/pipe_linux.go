//go:build amd64 || arm64

package shell

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"
)

// A machine that prints without end is slowed to this, so that reading it takes little of gymd's time.
const bytesPerSecond, burstBytes = 32 << 20, 32 << 20

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// newPipe returns gymd's end, which has deadlines, and the machine's, which blocks as programs expect.
func newPipe(toMachine bool) (near, far *os.File, _ error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	if toMachine {
		fds[0], fds[1] = fds[1], fds[0]
	}
	// The mode lets another user open it as /dev/stderr.
	err := errors.Join(unix.SetNonblock(fds[0], true), unix.Fchmod(fds[0], 0o666))
	return os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe"), err
}

// control calls use with the descriptor, unless the file is closed.
func control(f syscall.Conn, use func(fd int)) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// poll returns what can be read now, as poll(2) does.
func poll(fd uintptr) int16 {
	for {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(fds, 0); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents
		}
	}
}

// unread returns how many bytes are in a pipe.
func unread(pipe *os.File) (n int) {
	control(pipe, func(fd int) { n, _ = unix.IoctlGetInt(fd, unix.TIOCINQ) })
	return n
}

// A drain reads a pipe all the time, so that no background process blocks on it. It holds no buffer while it waits.
type drain struct {
	pipe      *os.File
	mu        *sync.Mutex // is held for each read, with its add
	add       func([]byte)
	throttled atomic.Bool
}

// run returns when either end is closed.
func (d *drain) run() {
	raw, err := d.pipe.SyscallConn()
	limiter := rate.NewLimiter(bytesPerSecond, burstBytes)
	for n := 1; err == nil && n > 0; {
		err = raw.Read(func(fd uintptr) bool {
			d.mu.Lock()
			defer d.mu.Unlock()
			n = d.read(int(fd))
			return n >= 0
		})
		delay := limiter.ReserveN(time.Now(), max(n, 0)).Delay()
		d.throttled.Store(delay > 0)
		time.Sleep(delay)
	}
}

// read returns -1 if nothing is there yet.
func (d *drain) read(fd int) int {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	n, _ := unix.Read(fd, buffer[:])
	d.add(buffer[:max(n, 0)])
	return n
}

// flush adds what has been written so far. The caller holds the lock.
func (d *drain) flush() {
	left := unread(d.pipe)
	control(d.pipe, func(fd int) {
		for n := 1; left > 0 && n > 0; left -= n {
			n = d.read(fd)
		}
	})
}

// behind reports whether a writer may be waiting for gymd, through no fault of its own.
func (d *drain) behind() bool { return !d.throttled.Load() && unread(d.pipe) > 0 }
