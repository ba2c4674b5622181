package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// A cluster is three replicas behind nginx.
type cluster struct {
	url      string
	replicas []*replica
}

type replica struct {
	t           *testing.T
	name, store string
	args        []string
	*peer.Daemon
}

func (r *replica) start() { r.Daemon = serve(r.t, r.args...) }

func (r *replica) restart() {
	r.Signal(syscall.SIGTERM)
	require.Equal(r.t, 0, r.Wait().ExitCode())
	r.start()
}

func (r *replica) owns(id string) bool { return strings.HasPrefix(id, r.name+".") }

// startCluster runs the example's configuration, with free ports in place of its own.
func startCluster(t *testing.T, args ...string) *cluster {
	nginx := peer.Find(t, "GYMD_NGINX", "nginx")
	example, err := os.ReadFile("../../../examples/nginx/nginx.conf")
	require.NoError(t, err)
	peer.GymdBinary(t) // a slow build must not come between choosing the ports and using them
	addrs, used := freeAddresses(t, 4), map[string]bool{}
	config := regexp.MustCompile(`127\.0\.0\.1:\d{4}\b`).ReplaceAllStringFunc(string(example), func(addr string) string {
		require.Regexp(t, ":800[0-3]$", addr)
		used[addr] = true
		return addrs[addr[len(addr)-1]-'0']
	})
	require.Len(t, used, len(addrs))

	c, dir := &cluster{url: "http://" + addrs[0]}, t.TempDir()
	peers := fmt.Sprintf("r1=http://%s,r2=http://%s,r3=http://%s", addrs[1], addrs[2], addrs[3])
	for i, addr := range addrs[1:] {
		r := &replica{t: t, name: fmt.Sprint("r", i+1)}
		r.store = filepath.Join(dir, r.name+".db")
		r.args = slices.Concat(environments, args, []string{"--addr", addr, "--admin-addr", "127.0.0.1:0", "--replica", r.name, "--peer", peers, "--store", r.store})
		r.start()
		c.replicas = append(c.replicas, r)
	}
	path := filepath.Join(dir, "nginx.conf")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	peer.Start(t, regexp.MustCompile(`start worker process \d`), nginx, "-e", "stderr", "-p", dir, "-c", path)
	return c
}

// freeAddresses are below the ports that the kernel hands out, so one stays free while its replica is down.
func freeAddresses(t *testing.T, n int) (addrs []string) {
	for tries := 0; len(addrs) < n; tries++ {
		require.Less(t, tries, 1000, "no port is free")
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+rand.N(10000))); err == nil {
			defer listener.Close()
			addrs = append(addrs, listener.Addr().String())
		}
	}
	return addrs
}

// forwarded counts what the replicas have passed to one another.
func (c *cluster) forwarded() (total float64) {
	for _, r := range c.replicas {
		for series, value := range r.Metrics() {
			if strings.HasPrefix(series, "gymd_forwarded_total") {
				total += value
			}
		}
	}
	return total
}
