package server_test

import (
	"fmt"
	"io"
	"net/http"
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
