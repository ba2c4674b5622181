// Package replica forwards a request, or a socket, to the replica that has its session.
package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/metrics"
	"github.com/gymd-dev/gymd/server/internal/session"
)

var replicaName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)

// Check reports what is wrong with a replica's name, and its peers' names and URLs.
func Check(own string, urls map[string]string) error {
	if own == "" && len(urls) > 0 {
		return errors.New("a server with peers needs a name of its own: set --replica")
	}
	var errs []error
	if own != "" && !replicaName.MatchString(own) {
		errs = append(errs, fmt.Errorf("replica %q: a name must be 1 to 63 letters, digits, _ or -", own))
	}
	for name, address := range urls {
		if !replicaName.MatchString(name) {
			errs = append(errs, fmt.Errorf("peer %q: a name must be 1 to 63 letters, digits, _ or -", name))
		}
		u, err := url.Parse(address)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.TrimSuffix(address, "/") != u.Scheme+"://"+u.Host {
			errs = append(errs, fmt.Errorf("peer %q: its URL must look like http://gymd-1.gymd-peers:8000, with no path", name))
		}
	}
	return errors.Join(errs...)
}

// Config holds the settings of Peers, most of which server.Config describes.
type Config struct {
	Replica     string
	URLs        map[string]string // they have passed Check
	Tokens      map[session.Role]string
	IdleTimeout time.Duration
	Sessions    *session.Table // only tracks the relayed sockets
	Budget      *memory.Budget
	Metrics     *metrics.Metrics
	Logger      *slog.Logger
}

// Peers are the other replicas. A request chooses among them by name, and never gives an address.
type Peers struct {
	InFlight atomic.Int64 // requests and sockets, but not event streams

	config    Config
	byName    map[string]*Peer
	transport *http.Transport
	lifetime  context.Context // ends with the server, and all that is being forwarded with it
	cancel    context.CancelFunc
}

// A Peer is another replica.
type Peer struct {
	all             *Peers
	name            string
	url             *url.URL
	warnUnreachable rate.Sometimes
}

// New returns the peers in config.
func New(config Config) *Peers {
	const dialTimeout = 3 * time.Second
	// This notices in about 15 seconds that a peer's machine is gone.
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 3 * time.Second, Count: 3}
	p := &Peers{config: config, byName: map[string]*Peer{}, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout, KeepAliveConfig: keepAlive}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     min(time.Minute, config.IdleTimeout/2), // before the peer would close it under a request
		DisableCompression:  true,
	}}
	p.lifetime, p.cancel = context.WithCancel(context.Background())
	for name, address := range config.URLs {
		if u, _ := url.Parse(address); name != config.Replica {
			p.byName[name] = &Peer{all: p, name: name, url: u, warnUnreachable: rate.Sometimes{Interval: 10 * time.Second}}
		}
	}
	return p
}

// Close ends all that is being forwarded.
func (p *Peers) Close() {
	p.cancel()
	p.transport.CloseIdleConnections()
}

// OwnerOf returns the peer that an id names, or nil if it is for this server to answer.
func (p *Peers) OwnerOf(id string) *Peer {
	return p.byName[session.ReplicaOf(id)]
}

// OwnerOfRequest is OwnerOf for the first id in a request's URL or headers. The parameter near does
// nothing else: it lets a client open a session on the replica of another, as a batch needs.
func (p *Peers) OwnerOfRequest(r *http.Request) *Peer {
	if len(p.byName) == 0 {
		return nil
	}
	query := r.URL.Query()
	return p.OwnerOf(cmp.Or(
		r.PathValue("handle"), r.PathValue("id"), query.Get("session_id"), query.Get("sessionid"),
		r.Header.Get(httpx.MCPSessionHeader), r.Header.Get(httpx.SessionHeader), query.Get("near"),
	))
}
