package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"runtime"

	"github.com/gorilla/websocket"

	"github.com/gymd-dev/gymd/internal/bench"
)

// The floor is the least that a server on net/http and gorilla can do. It reads no JSON
// and keeps no sessions. It sends gymd's replies ready-made, with the request's message
// copied in, so that the same checks apply to it.

const cannedToolResult = `{"content":[{"type":"text","text":"@"}],"structured_content":{"result":"@"},"meta":null,"data":"@","is_error":false}`

var (
	cannedReset = []byte(`{"type":"observation","data":{"observation":{"metadata":{"seed":1234567890123456}},` +
		`"reward":0.0,"done":false,"metadata":{"seed":1234567890123456}}}`)
	cannedStep = can(`{"type":"observation","data":{"observation":{"tool_name":"echo_message","error":null,` +
		`"result":` + cannedToolResult + `,"metadata":{}},"reward":null,"done":false}}`)
	cannedCall = can(`{"jsonrpc":"2.0","id":"@","result":` + cannedToolResult + `}`)
)

// A canned reply is the text around the places where the message goes.
type canned [][]byte

func can(reply string) canned { return bytes.Split([]byte(reply), []byte("@")) }

// fill appends the reply to a request, or nothing if the request has no message.
func (c canned) fill(dst, request []byte) []byte {
	start := bytes.Index(request, []byte(bench.MessagePrefix))
	if start < 0 || len(request) < start+bench.MessageLength {
		return dst
	}
	dst = append(dst, c[0]...)
	for _, part := range c[1:] {
		dst = append(append(dst, request[start:start+bench.MessageLength]...), part...)
	}
	return dst
}

func floor() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		fmt.Fprintln(w, allocationsMetric, stats.Mallocs)
	})
	mux.HandleFunc("/ws", floorSocket)
	mux.HandleFunc("/mcp", floorCall)
	return mux
}

func floorCall(w http.ResponseWriter, r *http.Request) {
	if request, err := io.ReadAll(r.Body); err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(cannedCall.fill(make([]byte, 0, 256), request)) //nolint:gosec // JSON for the load generator, which notices a failure
	}
}

func floorSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	var request bytes.Buffer
	var reply []byte
	for err == nil {
		var message io.Reader
		if _, message, err = conn.NextReader(); err != nil {
			return
		}
		request.Reset()
		_, err = request.ReadFrom(message)
		switch {
		case err != nil:
		case bytes.HasPrefix(request.Bytes(), []byte(`{"type":"step"`)):
			reply = cannedStep.fill(reply[:0], request.Bytes())
			err = conn.WriteMessage(websocket.TextMessage, reply)
		case bytes.HasPrefix(request.Bytes(), []byte(`{"type":"reset"`)):
			err = conn.WriteMessage(websocket.TextMessage, cannedReset)
		default:
			err = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
		}
	}
}
