package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// replicaSeparator ends the replica's name at the start of a session id, an MCP session id or a handle.
const replicaSeparator = "."

var replicaName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)

func checkReplicas(own string, urls map[string]string) error {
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

// newID returns a session id, an MCP session id or a handle.
func (t *table) newID() string { return t.qualify(rand.Text()) }

func (t *table) qualify(id string) string {
	if t.config.Replica == "" {
		return id
	}
	return t.config.Replica + replicaSeparator + id
}

func (t *table) unqualify(id string) string { return strings.TrimPrefix(id, t.qualify("")) }

// peers are the other replicas. A request chooses among them by name, and never gives an address.
type peers struct {
	byName    map[string]*peer
	transport *http.Transport
	inFlight  atomic.Int64 // requests and sockets, but not event streams

	// lifetime ends with the server, and all that is being forwarded with it.
	lifetime context.Context
	cancel   context.CancelFunc
}

type peer struct {
	*Server // the one that forwards
	name    string
	url     *url.URL

	warnUnreachable rate.Sometimes
}

func newPeers(s *Server) *peers {
	p := &peers{byName: map[string]*peer{}, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: peerPatience, KeepAliveConfig: peerKeepAlive}).DialContext,
		TLSHandshakeTimeout: peerPatience,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     min(time.Minute, s.config.IdleTimeout/2), // before the peer would close it under a request
		DisableCompression:  true,
	}}
	p.lifetime, p.cancel = context.WithCancel(context.Background())
	for name, address := range s.config.Peers {
		if u, _ := url.Parse(address); name != s.config.Replica { // the configuration has been checked
			p.byName[name] = &peer{Server: s, name: name, url: u, warnUnreachable: rate.Sometimes{Interval: 10 * time.Second}}
		}
	}
	return p
}

// peerKeepAlive notices in about 15 seconds that a peer's machine is gone.
var peerKeepAlive = net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 3 * time.Second, Count: 3}

func (p *peers) close() {
	p.cancel()
	p.transport.CloseIdleConnections()
}

// ownerOf returns the peer that an id names, or nil if it is for this server to answer.
func (p *peers) ownerOf(id string) *peer {
	if name, _, ok := strings.Cut(id, replicaSeparator); ok {
		return p.byName[name]
	}
	return nil
}

// ownerOfRequest is ownerOf for the first id in a request's URL or headers. The parameter near does
// nothing else: it lets a client open a session on the replica of another, as a batch needs.
func (p *peers) ownerOfRequest(r *http.Request) *peer {
	if len(p.byName) == 0 {
		return nil
	}
	query := r.URL.Query()
	ids := []string{
		r.PathValue("handle"), r.PathValue("id"), query.Get("session_id"), query.Get("sessionid"),
		r.Header.Get(mcpSessionHeader), r.Header.Get(sessionHeader), query.Get("near"),
	}
	for _, id := range ids {
		if id != "" {
			return p.ownerOf(id)
		}
	}
	return nil
}
