package mount

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Listing returns any tool of a server, hidden or not, by the server's own name for it.
// It is nil if there is none. Its schemas must not be changed.
func (m *Mount) Listing(label, tool string) *mcp.Tool {
	i := slices.IndexFunc(m.servers, func(s *mounted) bool { return s.Label == label })
	if i < 0 || m.servers[i].catalog[tool] == nil {
		return nil
	}
	return new(m.servers[i].catalog[tool].Tool)
}
