package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
)

// A browser can't set a header on a WebSocket. It offers socket.Subprotocol, which the
// server accepts, and its token in base64url after tokenSubprotocol.
const tokenSubprotocol = "bearer."

// identify says who the caller is. On a server with no tokens, all are trainers.
func (s *Server) identify(r *http.Request) session.Role {
	if s.config.Token == "" && s.config.AgentToken == "" {
		return session.Trainer
	}
	switch token := bearerToken(r); {
	case token == "":
		return session.Anyone
	case sameSecret(token, s.config.Token):
		return session.Trainer
	case sameSecret(token, s.config.AgentToken):
		return session.Agent
	}
	return session.Anyone
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for _, offer := range websocket.Subprotocols(r) {
		if encoded, ok := strings.CutPrefix(offer, tokenSubprotocol); ok {
			if token, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				return string(token)
			}
		}
	}
	return ""
}

// sameSecret compares digests, so that its time shows neither content nor length.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

func refuseCaller(w http.ResponseWriter, r *http.Request, who session.Role) {
	challenge, detail := `Bearer realm="gymd", error="invalid_token"`, "the token is not valid"
	if who == session.Agent {
		detail = "an agent's token opens only /mcp"
	} else if bearerToken(r) == "" {
		challenge, detail = `Bearer realm="gymd"`, "this server needs the header Authorization: Bearer TOKEN"
	}
	w.Header().Set("WWW-Authenticate", challenge)
	httpx.WriteDetail(w, http.StatusUnauthorized, detail)
}

// passedHeaders returns the headers of r that mounted servers ask for, but never one that holds a token of this server.
func (s *Server) passedHeaders(r *http.Request) (passed http.Header) {
	for _, name := range s.forwardedHeaders {
		if values := r.Header[name]; values != nil && !slices.ContainsFunc(values, s.holdsToken) {
			if passed == nil {
				passed = http.Header{}
			}
			passed[name] = values
		}
	}
	return passed
}

func (s *Server) holdsToken(value string) bool {
	holds := func(token string) bool { return token != "" && strings.Contains(value, token) }
	return holds(s.config.Token) || holds(s.config.AgentToken)
}

// withoutTokens returns the caller's headers as an author's handlers may read them.
func (s *Server) withoutTokens(header http.Header) http.Header {
	if s.config.Token == "" && s.config.AgentToken == "" {
		return header
	}
	header = header.Clone()
	header.Del("Authorization")
	for _, name := range s.forwardedHeaders {
		if slices.ContainsFunc(header[name], s.holdsToken) {
			delete(header, name)
		}
	}
	return header
}

// admitHost stops DNS rebinding, where a web page reaches loopback under its own name.
func (s *Server) admitHost(w http.ResponseWriter, r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || !local.IP.IsLoopback() {
		return true
	}
	name := (&url.URL{Host: r.Host}).Hostname()
	if ip, err := netip.ParseAddr(name); err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return true
	}
	if strings.EqualFold(name, "localhost") || listed(s.config.AllowedHosts, name) || listed(s.config.AllowedHosts, r.Host) {
		return true
	}
	httpx.WriteDetail(w, http.StatusForbidden, fmt.Sprintf("host %.100q is not allowed; behind a proxy, name it with --allow-host", name))
	return false
}

// admitOrigin refuses pages of other sites, and answers the preflight of those that are allowed.
func (s *Server) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if u, err := url.Parse(origin); err == nil && u.Host != "" && strings.EqualFold(u.Host, r.Host) {
		return true
	}
	if !listed(s.config.AllowedOrigins, origin) {
		httpx.WriteDetail(w, http.StatusForbidden, fmt.Sprintf("origin %.100q is not allowed; name it with --allow-origin", origin))
		return false
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "X-Session-Id, Mcp-Session-Id, WWW-Authenticate")
	h.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return true
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return false
}

func listed(allowed []string, value string) bool {
	return slices.ContainsFunc(allowed, func(a string) bool { return a == "*" || strings.EqualFold(a, value) })
}
