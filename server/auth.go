package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/websocket"
)

// An audience is whom a route is for, and whom a credential shows the caller to be.
// Each may use the routes of those before it.
type audience uint8

const (
	anyone audience = iota
	agents
	trainers
)

// A browser can't set a header on a WebSocket. It offers socketSubprotocol, which the
// server accepts, and its token in base64url after tokenSubprotocol.
const (
	socketSubprotocol = "gymd"
	tokenSubprotocol  = "bearer."
)

// identify says who the caller is. On a server with no tokens, all are trainers.
func (s *Server) identify(r *http.Request) audience {
	if s.config.Token == "" && s.config.AgentToken == "" {
		return trainers
	}
	switch token := bearerToken(r); {
	case token == "":
		return anyone
	case sameSecret(token, s.config.Token):
		return trainers
	case sameSecret(token, s.config.AgentToken):
		return agents
	}
	return anyone
}

func (s *Server) tokenOf(who audience) string {
	if who == trainers {
		return s.config.Token
	}
	return s.config.AgentToken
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

func refuseCaller(w http.ResponseWriter, r *http.Request, who audience) {
	challenge, detail := `Bearer realm="gymd", error="invalid_token"`, "the token is not valid"
	if who == agents {
		detail = "an agent's token opens only /mcp"
	} else if bearerToken(r) == "" {
		challenge, detail = `Bearer realm="gymd"`, "this server needs the header Authorization: Bearer TOKEN"
	}
	w.Header().Set("WWW-Authenticate", challenge)
	writeDetail(w, http.StatusUnauthorized, detail)
}

// A caller is the sender of a request, as the handlers of its route see it.
type caller struct {
	*environment
	who    audience
	header http.Header // those of its headers that mounted servers get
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
	for _, token := range [...]string{s.config.Token, s.config.AgentToken} {
		if token != "" && strings.Contains(value, token) {
			return true
		}
	}
	return false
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
