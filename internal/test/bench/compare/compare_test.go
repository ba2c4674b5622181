package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/bench"
	"github.com/gymd-dev/gymd/server"
)

// replies returns what a server says to a reset, a step and a tool call.
func replies(t *testing.T, handler http.Handler) (texts []string) {
	t.Helper()
	const message = bench.MessagePrefix + "0123456789abcdef"
	listening := httptest.NewServer(handler)
	defer listening.Close()
	conn, handshake, err := websocket.DefaultDialer.Dial("ws://"+listening.Listener.Addr().String()+"/ws", nil)
	require.NoError(t, err)
	defer handshake.Body.Close()
	defer conn.Close()
	for _, request := range []string{
		`{"type":"reset","data":{"seed":1234567890123456}}`,
		`{"type":"step","data":` + strings.Replace(bench.EchoAction, bench.Placeholder, message, 1) + `}`,
	} {
		require.NoError(t, conn.WriteMessage(websocket.TextMessage, []byte(request)))
		_, reply, err := conn.ReadMessage()
		require.NoError(t, err)
		texts = append(texts, string(reply))
	}
	call, err := http.NewRequestWithContext(t.Context(), http.MethodPost, listening.URL+"/mcp", strings.NewReader(
		`{"jsonrpc":"2.0","id":"`+message+`","method":"tools/call","params":{"name":"echo_message","arguments":{"message":"`+message+`"}}}`))
	require.NoError(t, err)
	response, err := listening.Client().Do(call)
	require.NoError(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return append(texts, string(reply))
}

func TestTheFloorSendsWhatGymdSends(t *testing.T) {
	gymd, err := server.New(server.Config{}, echo.Kind)
	require.NoError(t, err)
	defer func() { assert.NoError(t, gymd.Close()) }()
	assert.Equal(t, replies(t, gymd), replies(t, floor()))
}

func TestTableShowsMediansAndTheRatioOfNeighbouringRounds(t *testing.T) {
	round := func(perSecond, microseconds float64) sample {
		return sample{bench.Report{PerSecond: perSecond}, microseconds / 1e6}
	}
	columns := []contender{{name: "gymd"}, {name: "floor"}, {name: "rival"}}
	results := []samples{{
		"gymd":  {round(51_234, 20), round(900, 900), round(60_000, 15)},
		"floor": {round(100_000, 10), round(3000, 300), round(123_456, 9)},
	}}
	text := func(r *ratio) string { return contest{ratio: r, rows: contests[0].rows[:1]}.table(columns, results) }
	assert.Contains(t, text(rateRatio), "| n/a | **0.49×** (0.30 to 0.51) |\n")
	assert.Contains(t, text(nil), "| n/a |\n")
	assert.Contains(t, text(costRatio), "| 51,200/s, 20.0 µs | 100,000/s, 10.0 µs | n/a | **2.00×** (1.67 to 3.00) |\n")
}

func TestOnlyTheChosenRowsRun(t *testing.T) {
	chosen, err := chooseContests([]string{bench.MCP})
	require.NoError(t, err)
	require.Len(t, chosen, 1)
	require.Len(t, chosen[0].rows, 1)
	assert.Equal(t, bench.MCP, chosen[0].rows[0].scenario)

	_, err = chooseContests([]string{"walk"})
	require.ErrorContains(t, err, "use steps,")
}
