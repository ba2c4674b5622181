package server

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/envcore"
)

// A relay joins a client's socket to one on the replica that has its session. It passes whole
// frames and not bytes, so that it can close with 1001. Pings go through, from end to end.
type relay struct {
	client, owner *websocket.Conn
	patience      time.Duration
}

// relay returns when the socket has closed.
func (p *peer) relay(w http.ResponseWriter, r *http.Request, refuse func(*envcore.Error)) {
	header := r.Header.Clone()
	maps.DeleteFunc(header, func(name string, _ []string) bool { // the dialer writes its own handshake
		return name == "Upgrade" || name == "Connection" || (strings.HasPrefix(name, "Sec-Websocket-") && name != "Sec-Websocket-Protocol")
	})
	header.Set("Host", r.Host)
	p.mark(header, clientScheme(r))
	u := p.urlOf(r)
	u.Scheme = strings.Replace(u.Scheme, "http", "ws", 1)
	dialer := websocket.Dialer{
		NetDialContext: p.peers.transport.DialContext, HandshakeTimeout: transferPatience,
		ReadBufferSize: upgrader.ReadBufferSize, WriteBufferSize: upgrader.WriteBufferSize, WriteBufferPool: upgrader.WriteBufferPool,
	}
	owner, res, err := dialer.DialContext(r.Context(), u.String(), header)
	if res != nil {
		defer res.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) && res != nil {
		refusal, _ := io.ReadAll(res.Body) // the dialer has kept its start in memory
		if hint := res.Header.Get("Retry-After"); hint != "" {
			w.Header().Set("Retry-After", hint)
		}
		writeJSON(w, res.StatusCode, refusal)
		return
	} else if err != nil {
		refuse(p.unreachable(err))
		return
	}
	defer owner.Close()
	client, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has replied
	}
	defer client.Close()
	link := &relay{client, owner, p.config.IdleTimeout}
	if p.sessions.track(link) {
		defer p.sessions.untrack(link)
		link.run()
	}
}

func (l *relay) run() {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		l.pass(l.owner, l.client)
	}()
	l.pass(l.client, l.owner)
	<-ended
}

// pass copies from one side until it ends, and then closes the other in the same way.
func (l *relay) pass(to, from *websocket.Conn) {
	passControl := func(kind int) func(string) error {
		return func(data string) error { return to.WriteControl(kind, []byte(data), time.Now().Add(l.patience)) }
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
	sayGoodbye(to, code)
	time.AfterFunc(closeGrace, func() { _, _ = to.Close(), from.Close() }) // the other direction may be stuck in a write
}

func (l *relay) passMessage(to, from *websocket.Conn) error {
	kind, r, err := from.NextReader()
	if err != nil {
		return err
	}
	_ = to.SetWriteDeadline(time.Now().Add(l.patience)) // it only stores the time
	w, err := to.NextWriter(kind)
	if err != nil {
		return err
	}
	buf := getBuffer()
	defer buf.put()
	if _, err := io.CopyBuffer(w, r, buf.b[:cap(buf.b)]); err != nil {
		return err // half a message must not be finished
	}
	return w.Close()
}

func (l *relay) goAway() { sayGoodbye(l.client, websocket.CloseGoingAway) }

// sayGoodbye starts the closing handshake, and gives the peer a moment to answer.
func sayGoodbye(conn *websocket.Conn, code int) {
	deadline := time.Now().Add(closeGrace)
	_ = conn.NetConn().SetReadDeadline(deadline)
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), deadline) // the reader sees a broken connection
}
