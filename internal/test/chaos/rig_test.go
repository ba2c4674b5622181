package chaos_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestMain(m *testing.M) { peer.Main(m) }

// A victim is a gymd that can be killed and started again on its store.
type victim struct {
	t     *testing.T
	store string
	addr  atomic.Value
	*peer.Daemon
}

func (v *victim) start() {
	v.Daemon = serve(v.t, append([]string{"--store", v.store}, environments...)...)
	v.addr.Store(strings.TrimPrefix(v.URL, "http://"))
}

// serve runs gymd serve on a free port, unless args have an --addr.
func serve(t *testing.T, args ...string) *peer.Daemon {
	return peer.StartDaemon(t, peer.GymdBinary(t), append([]string{"serve", "--addr", "127.0.0.1:0"}, args...)...)
}

// A proxy forwards to the victim, and cuts each connection after a random number of bytes.
type proxy struct {
	net.Listener
	cuts atomic.Int64
}

func startProxy(t *testing.T, v *victim, seed uint64) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{Listener: listener}
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	rng := rand.New(rand.NewPCG(seed, 0))
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			up, down, halfOpen := rng.Int64N(6_000), rng.Int64N(60_000), rng.IntN(2) == 0
			running.Go(func() { p.forward(t, near, v.addr.Load().(string), up, down, halfOpen) })
		}
	})
	return p
}

// forward passes so many bytes each way. With halfOpen, the server is never told of the cut.
func (p *proxy) forward(t *testing.T, near net.Conn, addr string, up, down int64, halfOpen bool) {
	defer near.Close()
	far, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	ended := make(chan error, 2)
	pass := func(to, from net.Conn, n int64) {
		_, err := io.CopyN(to, from, n)
		ended <- err
	}
	go pass(far, near, up)
	go pass(near, far, down)
	if <-ended == nil {
		p.cuts.Add(1)
	}
	if halfOpen {
		context.AfterFunc(t.Context(), func() { _ = far.Close() })
	} else {
		_ = far.Close()
	}
}
