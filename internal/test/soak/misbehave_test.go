package soak_test

import (
	"bufio"
	"context"
	crand "crypto/rand"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// misbehaviour is the clients that the server may refuse or cut. Only a failure to connect is an error.
var misbehaviour = []habit{
	{"slow reader on a socket", 3, time.Second, rudely(readSocketSlowly)},
	{"slow reader over HTTP", 2, time.Second, rudely(readHTTPSlowly)},
	{"slow headers", 50, time.Second, rudely(writeHeadersSlowly)},
	{"slow body", 4, time.Second, rudely(writeBodySlowly)},
	{"slow frame", 4, time.Second, rudely(writeFrameSlowly)},
	{"flood on a socket", 1, 2 * time.Second, rudely(floodSocket)},
	{"flood of pipelined HTTP", 1, 2 * time.Second, rudely(floodHTTP)},
	{"flood of SSE posts", 1, 2 * time.Second, rudely(floodSSE)},
	{"many large messages at once", 1, 4 * time.Second, rudely(sendLargeMessagesAtOnce)},
	{"garbage", 2, 100 * time.Millisecond, rudely(sendGarbage)},
	{"abrupt reset", 2, 100 * time.Millisecond, rudely(resetAbruptly)},
}

// linger is how long a rude client stays. It is longer than the server takes to call it slow.
const linger = 6 * time.Second

var filler = strings.Repeat("x", maxMessage+1)

func actionJSON(message string) string {
	return `{"type":"call_tool","tool_name":"echo_message","arguments":{"message":"` + message + `"}}`
}

func stepJSON(message string) string { return `{"type":"step","data":` + actionJSON(message) + `}` }

func callJSON(id int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo_message","arguments":{"message":"%s"}}}`, id, message)
}

func postHead(path string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", path, length)
}

func post(path, body string) string { return postHead(path, len(body)) + body }

// rudely gives a round a context that closes its connections.
func rudely(round func(context.Context, string) error) func(context.Context, string) error {
	return func(ctx context.Context, url string) error {
		ctx, cancel := context.WithTimeout(ctx, linger)
		defer cancel()
		err := round(ctx, url)
		if deadline, _ := ctx.Deadline(); ctx.Err() != nil || time.Now().After(deadline) { // a dial may notice first
			return nil
		}
		return err
	}
}

// dial returns a connection that closes with ctx. Its small buffer makes the server feel a slow reader soon.
func dial(ctx context.Context, url string) (*net.TCPConn, error) {
	addr, _, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return conn.(*net.TCPConn), conn.(*net.TCPConn).SetReadBuffer(64 << 10)
}

func dialSocket(ctx context.Context, url string) (*websocket.Conn, error) {
	dialer := websocket.Dialer{WriteBufferSize: 64 << 10, NetDial: func(_, _ string) (net.Conn, error) { return dial(ctx, url) }}
	ws, res, err := dialer.Dial("ws"+strings.TrimPrefix(url, "http"), nil)
	if err == nil {
		err = res.Body.Close()
	}
	return ws, err
}

func sendText(ws *websocket.Conn, text string) error {
	return ws.WriteMessage(websocket.TextMessage, []byte(text))
}

// repeat writes text up to n times, with a pause after each, until the connection fails.
func repeat(ctx context.Context, w io.Writer, text string, n int, pause time.Duration) {
	for range n {
		if _, err := io.WriteString(w, text); err != nil || !rest(ctx, pause) {
			return
		}
	}
}

// withConn and withSocket run an act, and then keep its connection open until ctx ends.
func withConn(ctx context.Context, url string, act func(net.Conn)) error {
	conn, err := dial(ctx, url)
	if err == nil {
		act(conn)
		<-ctx.Done()
	}
	return err
}

func withSocket(ctx context.Context, url string, act func(*websocket.Conn)) error {
	ws, err := dialSocket(ctx, url+"/ws")
	if err == nil {
		act(ws)
		<-ctx.Done()
	}
	return err
}

func sendMany(ws *websocket.Conn, text string, n int) {
	for i := 0; i < n && sendText(ws, text) == nil; i++ {
	}
}

func readSocketSlowly(ctx context.Context, url string) error {
	return withSocket(ctx, url, func(ws *websocket.Conn) { sendMany(ws, stepJSON(filler[:mebibyte]), 6) })
}

func readHTTPSlowly(ctx context.Context, url string) error {
	return withConn(ctx, url, func(conn net.Conn) { repeat(ctx, conn, post("/mcp", callJSON(1, filler[:mebibyte])), 4, 0) })
}

func writeHeadersSlowly(ctx context.Context, url string) error {
	return withConn(ctx, url, func(conn net.Conn) {
		repeat(ctx, conn, "POST /step HTTP/1.1\r\n", 1, 0)
		repeat(ctx, conn, "X-Padding: "+filler[:2000]+"\r\n", 30, 500*time.Millisecond)
	})
}

func writeBodySlowly(ctx context.Context, url string) error {
	return withConn(ctx, url, func(conn net.Conn) {
		repeat(ctx, conn, postHead("/step", maxMessage)+filler[:mebibyte], 1, 0)
		repeat(ctx, conn, "x", 100, 200*time.Millisecond)
	})
}

func writeFrameSlowly(ctx context.Context, url string) error {
	return withSocket(ctx, url, func(ws *websocket.Conn) {
		const head = "\x81\xff\x00\x00\x00\x00\x00\x30\x00\x00\x00\x00\x00\x00" // text of 3 MiB, masked with zeros
		repeat(ctx, ws.NetConn(), head+filler[:mebibyte], 1, 0)
		repeat(ctx, ws.NetConn(), "x", 100, 200*time.Millisecond)
	})
}

func floodSocket(ctx context.Context, url string) error {
	return withSocket(ctx, url, func(ws *websocket.Conn) { sendMany(ws, stepJSON(filler[:1000]), 100_000) })
}

func floodHTTP(ctx context.Context, url string) error {
	return withConn(ctx, url, func(conn net.Conn) { repeat(ctx, conn, post("/mcp", callJSON(1, filler[:2000])), 100_000, 0) })
}

// An eventStream is an SSE session whose replies nobody reads.
type eventStream struct {
	ctx context.Context
	url string
	web *http.Client
}

func openEventStream(ctx context.Context, url string) (*eventStream, error) {
	conn, err := dial(ctx, url)
	if err != nil {
		return nil, err
	}
	repeat(ctx, conn, "GET /mcp/sse HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: text/event-stream\r\n\r\n", 1, 0)
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			s := &eventStream{ctx, url + path, &http.Client{Transport: new(http.Transport)}}
			context.AfterFunc(ctx, s.web.CloseIdleConnections)
			s.post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"soak","version":"1"}}}`)
			s.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
			return s, nil
		}
	}
	return nil, io.ErrUnexpectedEOF
}

// post returns the status, or 0 if there was no reply.
func (s *eventStream) post(body string) int {
	req, _ := http.NewRequestWithContext(s.ctx, http.MethodPost, s.url, strings.NewReader(body)) // the URL is the server's own
	res, err := s.web.Do(req)
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	_, _ = io.Copy(io.Discard, res.Body)
	return res.StatusCode
}

func floodSSE(ctx context.Context, url string) error {
	s, err := openEventStream(ctx, url)
	if err != nil {
		return err
	}
	defer s.web.CloseIdleConnections()
	for id := 1; id <= 400 && s.post(callJSON(id, filler[:20_000])) != 0; id++ {
	}
	<-ctx.Done()
	return nil
}

// sendLargeMessagesAtOnce sends twice what the budget holds, and one message that is too large.
func sendLargeMessagesAtOnce(ctx context.Context, url string) error {
	var senders sync.WaitGroup
	defer senders.Wait()
	large := []byte(stepJSON(filler[:maxMessage/2]))
	for i := range 2 * maxBuffered / maxMessage {
		ws, err := dialSocket(ctx, url+"/ws")
		if err != nil {
			return err
		}
		message := large
		if i == 0 {
			message = []byte(filler)
		}
		senders.Go(func() {
			if ws.WriteMessage(websocket.TextMessage, message) == nil {
				if _, reply, err := ws.NextReader(); err == nil {
					_, _ = io.Copy(io.Discard, reply)
				}
			}
		})
	}
	return nil
}

func sendGarbage(ctx context.Context, url string) error {
	noise := make([]byte, 1+rand.N(2000))
	_, _ = crand.Read(noise) // it never fails
	conn, err := dial(ctx, url)
	if err != nil {
		return err
	}
	paths := []string{"/reset", "/step", "/mcp", "/mcp/sse?sessionid=none", "/mcp/none"}
	repeat(ctx, conn, post(paths[rand.N(len(paths))], "{"+string(noise))+string(noise), 1, 0)
	ws, err := dialSocket(ctx, url+"/ws")
	if err != nil {
		return err
	}
	for _, text := range []string{string(noise), strings.Repeat("[", 20_000), `{"type":"step","data":7}`, `{"type":"batch","data":[{}]}`} {
		sendMany(ws, text, 1)
	}
	repeat(ctx, ws.NetConn(), string(noise), 1, 20*time.Millisecond)
	return nil
}

// resetAbruptly leaves in the middle of a request, on a socket and over HTTP, with a TCP reset.
func resetAbruptly(ctx context.Context, url string) error {
	ws, err := dialSocket(ctx, url+"/ws")
	if err != nil {
		return err
	}
	sendMany(ws, stepJSON(filler[:rand.N(100_000)]), 2)
	conn, err := dial(ctx, url)
	if err != nil {
		return err
	}
	request := post("/mcp", callJSON(1, filler[:100_000]))
	repeat(ctx, conn, request[:min(rand.N(2*len(request)), len(request))], 1, 0)
	_, _ = conn.SetLinger(0), ws.NetConn().(*net.TCPConn).SetLinger(0) // ctx may have closed them
	return nil
}
