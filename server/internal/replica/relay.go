package replica

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/memory"
	"github.com/gymd-dev/gymd/server/internal/session"
	"github.com/gymd-dev/gymd/server/internal/socket"
)

// A relay joins a client's socket to one on the replica that has its session. It passes whole
// frames and not bytes, so that it can close with 1001. Pings go through, from end to end.
type relay struct {
	client  *websocket.Conn
	timeout time.Duration
}

// relay returns when the socket has closed.
func (p *Peer) relay(w http.ResponseWriter, r *http.Request, refuse func(*envcore.Error)) {
	header := r.Header.Clone()
	maps.DeleteFunc(header, func(name string, _ []string) bool { // the dialer writes its own handshake
		return name == "Upgrade" || name == "Connection" || (strings.HasPrefix(name, "Sec-Websocket-") && name != "Sec-Websocket-Protocol")
	})
	header.Set("Host", r.Host)
	p.mark(header, httpx.ClientScheme(r))
	u := p.urlOf(r)
	u.Scheme = strings.Replace(u.Scheme, "http", "ws", 1)
	dialer := websocket.Dialer{
		NetDialContext: p.all.transport.DialContext, HandshakeTimeout: httpx.Timeout,
		ReadBufferSize: socket.Upgrader.ReadBufferSize, WriteBufferSize: socket.Upgrader.WriteBufferSize, WriteBufferPool: socket.Upgrader.WriteBufferPool,
	}
	owner, res, err := dialer.DialContext(r.Context(), u.String(), header)
	if res != nil {
		defer res.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) && res != nil {
		refusal, _ := io.ReadAll(res.Body) // the dialer has kept its start in memory
		w.Header()["Retry-After"] = res.Header["Retry-After"]
		httpx.WriteJSON(w, res.StatusCode, refusal)
		return
	} else if err != nil {
		refuse(p.unreachable(err))
		return
	}
	defer owner.Close()
	client, err := socket.Upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has replied
	}
	defer client.Close()
	l := &relay{client, p.all.config.IdleTimeout}
	if p.all.config.Sessions.Track(l) {
		defer p.all.config.Sessions.Untrack(l)
		var upstream sync.WaitGroup
		upstream.Go(func() { l.pass(owner, client) })
		l.pass(client, owner)
		upstream.Wait()
	}
}

// pass copies from one side until it ends, and then closes the other in the same way.
func (l *relay) pass(to, from *websocket.Conn) {
	passControl := func(kind int) func(string) error {
		return func(data string) error { return to.WriteControl(kind, []byte(data), time.Now().Add(l.timeout)) }
	}
	from.SetPingHandler(passControl(websocket.PingMessage))
	from.SetPongHandler(passControl(websocket.PongMessage))
	var err error
	for err == nil {
		err = l.passMessage(to, from)
	}
	code := websocket.CloseGoingAway
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok && closed.Code != websocket.CloseAbnormalClosure {
		code = closed.Code
	}
	socket.BeginClose(to, code)
	time.AfterFunc(session.CloseGrace, func() { _, _ = to.Close(), from.Close() }) // the other direction may be stuck in a write
}

func (l *relay) passMessage(to, from *websocket.Conn) error {
	kind, r, err := from.NextReader()
	if err != nil {
		return err
	}
	_ = to.SetWriteDeadline(time.Now().Add(l.timeout)) // it only stores the time
	w, err := to.NextWriter(kind)
	if err != nil {
		return err
	}
	buf := memory.GetBuffer()
	defer buf.Put()
	if _, err := io.CopyBuffer(w, r, buf.B[:cap(buf.B)]); err != nil {
		return err // half a message must not be finished
	}
	return w.Close()
}

func (l *relay) GoAway() { socket.BeginClose(l.client, websocket.CloseGoingAway) }
