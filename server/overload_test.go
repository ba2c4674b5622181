package server_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/server"
)

const mib = 1 << 20

var tight = server.Config{MaxMessageBytes: mib, MaxBufferedBytes: mib}

func padded(message string) string { return strings.Repeat(" ", 600_000) + message }

func TestLargeMessagesPastTheBudgetAreRefusedAndRunNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, tight)
		hog, ws := r.dial("/ws"), r.dial("/ws")
		hog.send(padded(step("wait", "{}")))
		<-r.Blocked

		add := with(step("add", `{"n":1}`), "seq", 1)
		refused := ws.ask(padded(add))
		assert.Equal(t, "CAPACITY_REACHED", refused.at("data.code"))
		assert.Nil(t, refused.at("seq"))
		overHTTP := r.request("POST /reset", padded("{}"))
		assert.Equal(t, []any{503, "1"}, []any{overHTTP.status, overHTTP.header.Get("Retry-After")})
		assert.Equal(t, 0.0, ws.ask(stateMessage).at("data.total"), "small messages go on")

		r.Unblock <- struct{}{}
		hog.receive()
		synctest.Wait()
		assert.Equal(t, 1.0, ws.ask(padded(add)).at("data.reward"))
		synctest.Wait()
		assert.Zero(t, r.metric("gymd_buffered_bytes"))
	})
}

func TestSlowPeersAreCutOnlyWhenOthersNeedTheirMemory(t *testing.T) {
	for name, stall := range map[string]func(socket){
		"reader": func(ws socket) { ws.send(step("pad", `{"n":400000}`)) },
		"writer": func(ws socket) {
			w, err := ws.NextWriter(websocket.TextMessage)
			require.NoError(ws.t, err)
			_, err = io.WriteString(w, padded(""))
			require.NoError(ws.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := startOnPipes(t, tight)
				stall(r.dial("/ws"))
				time.Sleep(time.Minute)
				assert.GreaterOrEqual(t, r.metric("gymd_buffered_bytes"), float64(mib))

				ws := r.dial("/ws")
				assert.Equal(t, "CAPACITY_REACHED", ws.ask(padded(stateMessage)).at("data.code"))
				synctest.Wait()
				assert.Equal(t, "state", ws.ask(padded(stateMessage)).at("type"))
				assert.Equal(t, 1.0, r.metric("gymd_slow_peers_total"))
			})
		})
	}
}

func TestABodyThatNeverEndsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{})
		conn, err := r.dialer.NetDialContext(t.Context(), "", "")
		require.NoError(t, err)
		defer conn.Close()
		_, err = fmt.Fprint(conn, "POST /reset HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
		require.NoError(t, err)
		reply, _ := io.ReadAll(conn)
		assert.Contains(t, string(reply), http.StatusText(http.StatusRequestTimeout))
	})
}

func TestASocketThatIsStuckOnASmallReplyGivesUpTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, tight)
		r.dial("/ws").send(padded(stateMessage))
		time.Sleep(time.Minute)

		ws := r.dial("/ws")
		assert.Equal(t, "CAPACITY_REACHED", ws.ask(padded(stateMessage)).at("data.code"))
		synctest.Wait()
		assert.Equal(t, "state", ws.ask(padded(stateMessage)).at("type"))
	})
}

func TestASlowWriterIsCutWhileItLeavesAPongUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, tight)
		hog := r.dial("/ws")
		w, err := hog.NextWriter(websocket.TextMessage)
		require.NoError(t, err)
		_, err = io.WriteString(w, padded(""))
		require.NoError(t, err)
		require.NoError(t, hog.WriteControl(websocket.PingMessage, nil, time.Time{}))
		time.Sleep(time.Minute)

		ws := r.dial("/ws")
		assert.Equal(t, "CAPACITY_REACHED", ws.ask(padded(stateMessage)).at("data.code"))
		synctest.Wait()
		assert.Equal(t, "state", ws.ask(padded(stateMessage)).at("type"))
	})
}

func TestASmallMessageNeedsNoBudgetWhateverBufferItGets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, tight)
		hog, ws := r.dial("/ws"), r.dial("/ws")
		hog.send(padded(step("wait", "{}")))
		<-r.Blocked
		for n := 5000; n < 30_000; n += 1000 {
			ws.ask(step("pad", fmt.Sprintf(`{"n":%d}`, n))) // leaves a buffer of an odd size in the pool
			require.Equal(t, "state", ws.ask(strings.Repeat(" ", 65_000)+stateMessage).at("type"))
			runtime.GC() // two collections empty the pool
			runtime.GC()
		}
		r.Unblock <- struct{}{}
		hog.receive()
	})
}

func TestNotificationsBehindAnUnreadReplyCountAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{MaxMessageBytes: mib, MaxBufferedBytes: 4 * mib})
		conn, err := r.dialer.NetDialContext(t.Context(), "", "")
		require.NoError(t, err)
		defer conn.Close()
		_, err = fmt.Fprint(conn, "GET /mcp/sse HTTP/1.1\r\nHost: localhost\r\n\r\n")
		require.NoError(t, err)
		first := make([]byte, 4096)
		n, err := conn.Read(first)
		require.NoError(t, err)
		endpoint := regexp.MustCompile(`/mcp/sse\?sessionid=\w+`).FindString(string(first[:n]))
		require.Equal(t, 202, r.post(endpoint, initialize).status) // the SDK runs nothing else until this is answered

		notification := fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"message":%q}}`, padded(""))
		accepted := 0
		for accepted < 20 && r.post(endpoint, notification).status == 202 {
			accepted++
		}
		assert.Less(t, accepted, 8)

		require.NoError(t, conn.Close())
		synctest.Wait()
		assert.Zero(t, r.metric("gymd_buffered_bytes"))
	})
}

func TestStalledScrapesOfTheMainPortSpareTheAdminsAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOnPipes(t, server.Config{})
		for range 8 {
			conn, err := r.dialer.NetDialContext(t.Context(), "", "")
			require.NoError(t, err)
			defer conn.Close()
			_, err = fmt.Fprint(conn, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
			require.NoError(t, err)
		}
		synctest.Wait()
		assert.Contains(t, r.metrics(), "gymd_sessions", "a liveness probe reads these")
		time.Sleep(2 * time.Minute)
		assert.Equal(t, 200, r.request("GET /metrics", "").status)
	})
}

func TestASubscriptionCannotHoldTheBudget(t *testing.T) {
	r := start(t, tight)
	res := r.post("/echo/mcp", padded(rpc("subscriptions/listen", "{}")), "Mcp-Protocol-Version", "2026-07-28")
	assert.Equal(t, http.StatusRequestEntityTooLarge, res.status)
	assert.Zero(t, r.metric("gymd_buffered_bytes"))
}
