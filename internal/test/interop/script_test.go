package interop_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A script is the requests that go to both servers.
type script struct {
	anywhere []expectation // allowed in every reply
	scenes   []*scene
}

// A scene is a part of the script that runs on one pair of servers.
type scene struct {
	flags     []string
	exchanges []*exchange
}

// An exchange is a request, and how the two replies to it should differ.
type exchange struct {
	line               int
	verb, target, body string
	expected           []expectation
}

// An expectation is a difference, with the row of the manual that explains it.
type expectation struct {
	topic string
	difference
}

// readScript parses a script, whose own header gives the format.
func readScript(t *testing.T, path string) *script {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	s := new(script)
	expected := &s.anywhere // where the next indented line goes
	for i, line := range strings.Split(string(text), "\n") {
		verb, rest, _ := strings.Cut(line, " ")
		switch {
		case line == "" || verb == "#" || verb == "anywhere":
		case verb == "serve":
			s.scenes = append(s.scenes, &scene{flags: strings.Fields(rest)})
		case verb == "":
			cells := strings.Split(strings.TrimSpace(rest), " | ")
			require.Len(t, cells, 4, "%s:%d", path, i+1)
			*expected = append(*expected, expectation{cells[0], difference{cells[1], cells[2], cells[3]}})
		default:
			require.NotEmpty(t, s.scenes, "%s:%d: a request before any serve line", path, i+1)
			target, body, _ := strings.Cut(rest, " ")
			e, last := &exchange{line: i + 1, verb: verb, target: target, body: body}, s.scenes[len(s.scenes)-1]
			last.exchanges, expected = append(last.exchanges, e), &e.expected
		}
	}
	return s
}
