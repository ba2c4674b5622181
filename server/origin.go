package server

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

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
	writeDetail(w, http.StatusForbidden, fmt.Sprintf("host %.100q is not allowed; behind a proxy, name it with --allow-host", name))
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
		writeDetail(w, http.StatusForbidden, fmt.Sprintf("origin %.100q is not allowed; name it with --allow-origin", origin))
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
