package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/time/rate"
)

// refusalTimeout is how long a refused client has to send its request, and then to read why.
const refusalTimeout = 250 * time.Millisecond

var refusal = func() string {
	const body = `{"detail":"the server has no file descriptor for another connection: try again in a second, or raise ulimit -n","code":"CAPACITY_REACHED"}`
	return fmt.Sprintf("HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}()

// A guardedListener refuses connections before descriptors run out. Otherwise new clients would
// wait in the backlog, and running episodes would fail for want of one for a sandbox or a store.
//
// The kernel hands out the lowest free descriptor, so a high one shows that all below it are in use.
type guardedListener struct {
	*net.TCPListener
	ceiling    int
	plain      bool          // clients speak HTTP, and not TLS
	explaining chan struct{} // has a token for each refusal that is being explained
	spare      *os.File      // given up to refuse a client when there is no descriptor at all
	log        *slog.Logger
	warn       rate.Sometimes
}

func guard(l *net.TCPListener, maxSessions int, plain bool, log *slog.Logger) *guardedListener {
	limit := 1 << 20
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil { // Go has raised it as far as it may
		limit = int(min(files.Cur, 1<<24))
	}
	reserve := min(max(limit/16, 24), 1024)
	// A session may hold a few descriptors, and a flood of idle connections must not take all memory.
	g := &guardedListener{TCPListener: l, ceiling: min(limit-reserve, 8*min(maxSessions, 1<<24)+4096), plain: plain, log: log}
	g.explaining, g.warn = make(chan struct{}, reserve/2), rate.Sometimes{Interval: 10 * time.Second}
	g.spare, _ = os.Open(os.DevNull) // without it, clients wait in the backlog
	return g
}

func (l *guardedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)) && l.spare.Close() == nil {
			conn, err = l.AcceptTCP()
			if l.spare, _ = os.Open(os.DevNull); l.spare == nil && err == nil { // or else some have been freed
				l.refuseAtOnce(conn)
				l.spare, _ = os.Open(os.DevNull)
				continue
			}
		}
		if errors.Is(err, net.ErrClosed) {
			_ = l.spare.Close()
		}
		if err != nil {
			return nil, err
		}
		if descriptorOf(conn) < l.ceiling {
			return conn, nil
		}
		select {
		case l.explaining <- struct{}{}:
			go l.refusePolitely(conn)
		default:
			l.refuseAtOnce(conn)
		}
	}
}

func descriptorOf(conn *net.TCPConn) (n int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n = int(fd) })
	}
	return n
}

func (l *guardedListener) explain(conn *net.TCPConn) {
	l.warn.Do(func() {
		l.log.Warn("refusing connections: raise ulimit -n, or --max-sessions", "descriptors", l.ceiling)
	})
	if _ = conn.SetDeadline(time.Now().Add(refusalTimeout)); l.plain {
		_, _ = io.WriteString(conn, refusal)
	}
}

func (l *guardedListener) refuseAtOnce(conn *net.TCPConn) {
	l.explain(conn)
	_ = conn.Close()
}

// refusePolitely waits for the request, since clients discard a reply that comes before it. It reads
// all of it, since closing on unread bytes resets the connection and may lose the reply.
func (l *guardedListener) refusePolitely(conn *net.TCPConn) {
	defer func() { <-l.explaining }()
	_ = conn.SetReadDeadline(time.Now().Add(refusalTimeout))
	_, _ = conn.Read(make([]byte, 1))
	l.explain(conn)
	_ = conn.CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
	_ = conn.Close()
}
