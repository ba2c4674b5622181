package console_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

// An address stays the same while the server behind it is lost, hangs or restarts.
type address struct {
	t       *testing.T
	url     string
	kind    *envcore.Kind
	server  *server.Server
	handler atomic.Pointer[http.Handler]
	sockets sync.Map
}

func serveUnreliably(t *testing.T, config server.Config, kind *envcore.Kind) *address {
	a := &address{t: t, kind: kind}
	a.start(config)
	ts := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*a.handler.Load()).ServeHTTP(w, r) }))
	ts.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			a.sockets.Store(conn, nil)
		}
	}
	ts.Start()
	t.Cleanup(func() {
		assert.NoError(t, a.server.Close())
		ts.CloseClientConnections()
		ts.Close()
	})
	a.url = ts.URL
	return a
}

func (a *address) start(config server.Config) {
	config.Logger = slog.New(slog.DiscardHandler)
	var err error
	a.server, err = server.New(config, a.kind)
	require.NoError(a.t, err)
	a.answerWith(a.server.ServeHTTP)
}

func (a *address) answerWith(handler http.HandlerFunc) { a.handler.Store(new(http.Handler(handler))) }

// hang holds all requests until wake is called, as a stopped process does.
func (a *address) hang() (wake func()) {
	asleep, wake := context.WithCancel(a.t.Context())
	a.answerWith(func(w http.ResponseWriter, r *http.Request) {
		<-asleep.Done()
		a.server.ServeHTTP(w, r)
	})
	return wake
}

func (a *address) lose() {
	a.answerWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	for conn := range a.sockets.Range {
		_ = conn.(net.Conn).Close() // it may be closed already
	}
}

func (a *address) open(path string) *tab {
	b := open(a.t, a.url, path)
	b.tolerated = a.url[len("http://"):] // requests that fail
	return b
}

func TestPlayResumesAfterALostServerAndAReload(t *testing.T) {
	lab := testenv.New(t)
	config := stored(t)
	a := serveUnreliably(t, config, lab.Kind)
	b := a.open("/web")
	b.start("1")
	b.enter("[name=n]", "2\r")
	b.see("#summary", "Status playing Steps 1 Total reward +2")

	b.enter("[name=n]", "5")
	a.lose()
	b.see("#summary", "Status reconnecting")
	b.see("#connection", "The server doesn't answer")
	b.click("#action button")
	b.see("#action .notice", "Nothing was sent")
	require.NoError(t, a.server.Close())
	a.start(config)
	b.see("#summary", "Status playing Steps 1")
	assert.Zero(t, b.count(".notice"))

	b.pick(".tool-picker", "h")
	b.click("#action button")
	<-lab.Blocked
	b.see("#running", "hang() running")
	b.do(chromedp.Reload())
	b.see("#running", "hang() running")
	assert.Equal(t, "hang", b.value(".tool-picker"))
	lab.Unblock <- struct{}{}
	b.see("#summary", "Status playing Steps 2 Total reward +102")
	assert.Empty(t, lab.Blocked, "the step ran once")

	b.pick(".tool-picker", "a")
	b.click("#action button")
	b.see("#summary", "Steps 3 Total reward +107") // with the draft from before both

	b.pick(".tool-picker", "pa")
	b.enter("[name=n]", "1000000\r")
	b.see("#summary", "Steps 4")
	b.do(chromedp.Reload())
	b.see("#steps", "pad(n=1000000) none The rest of this step was too large")
	assert.Equal(t, 5, b.count("#steps > li"))

	require.NoError(t, a.server.Close())
	a.start(server.Config{})
	b.see("#summary", "Status session gone Steps 4")
	b.see("#connection", "can't go on")
	b.start("2")
	assert.Zero(t, b.count(".notice"))
}

func TestAHungServerIsShownInPlayAndLive(t *testing.T) {
	a := serveUnreliably(t, server.Config{}, testenv.New(t).Kind)
	b := a.open("/web")
	b.start("1")
	wake := a.hang()
	b.until(`document.querySelector("#connection .notice") || timeOut()`)
	b.see("#summary", "Status reconnecting")
	wake()
	b.see("#summary", "Status playing")
	b.enter("[name=n]", "2\r")
	b.see("#summary", "Steps 1 Total reward +2")

	b.click(`[href="#/live"]`)
	b.see("#figures", "Open sessions 1")
	wake = a.hang()
	b.until(`document.querySelector(".stale") || timeOut()`)
	b.see(".notice", "The server doesn't answer. These figures are from")
	b.see(".stale #figures", "Steps per second unknown")
	wake()
	b.until(`!document.querySelector(".stale, .notice")`)
}
