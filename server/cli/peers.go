package cli

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const maxPeers = 4096

var peerRange = regexp.MustCompile(`\{(\d{1,6})\.\.(\d{1,6})\}`)

// parsePeers reads values such as b=http://10.0.0.2:8000 and http://gymd-{0..7}.gymd-peers:8000.
// The server checks the names and the URLs.
func parsePeers(values []string) (map[string]string, error) {
	peers := map[string]string{}
	for _, value := range values {
		first, last := 0, 0
		match := peerRange.FindStringSubmatch(value)
		if match != nil {
			first, _ = strconv.Atoi(match[1]) // only digits
			last, _ = strconv.Atoi(match[2])
		}
		if last < first || len(peers)+last-first >= maxPeers {
			return nil, fmt.Errorf("--peer: a range must rise, as {0..7} does, and there may be %d peers", maxPeers)
		}
		for i := first; i <= last; i++ {
			one := value
			if match != nil {
				one = strings.ReplaceAll(value, match[0], strconv.Itoa(i))
			}
			name, address := splitPeer(one)
			if _, taken := peers[name]; taken {
				return nil, fmt.Errorf("--peer: two peers are named %q: write each as NAME=URL", name)
			}
			peers[name] = address
		}
	}
	return peers, nil
}

func splitPeer(value string) (name, address string) {
	if name, address, named := strings.Cut(value, "="); named && !strings.Contains(name, "/") {
		return name, address
	}
	if u, err := url.Parse(value); err == nil {
		name, _, _ = strings.Cut(u.Hostname(), ".")
	}
	return name, value
}
