package server

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/gymd-dev/gymd/internal/wire"
)

// An sdkWriter carries the SDK's response. It turns the SDK's plain-text refusals into
// the JSON-RPC errors that MCP names, and gives up on a client that doesn't read.
type sdkWriter struct {
	http.ResponseWriter
	server      *Server
	beforeReply func() // optional; runs once, before the client can see anything

	started bool
	status  int // set while a refusal is held back
	refusal []byte
}

func (w *sdkWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *sdkWriter) start() {
	if !w.started && w.beforeReply != nil {
		w.beforeReply()
	}
	w.started = true
}

func (w *sdkWriter) WriteHeader(status int) {
	w.start()
	if status >= http.StatusBadRequest && strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		w.status = status
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *sdkWriter) Write(data []byte) (int, error) {
	w.start()
	if w.status != 0 {
		w.refusal = append(w.refusal, data...)
		return len(data), nil
	}
	setWriteDeadline(w.ResponseWriter, w.server.config.IdleTimeout)
	defer w.server.claimReply(w.ResponseWriter, data).release()
	return w.ResponseWriter.Write(data)
}

func (w *sdkWriter) Flush() {
	w.start()
	_ = http.NewResponseController(w.ResponseWriter).Flush() // the next write reports it
}

// finish sends a refusal that was held back. The SDK gives these no type, so
// TestStandardErrors pins the words.
func (w *sdkWriter) finish(r *mcpRequest) {
	w.start()
	if w.status == 0 {
		return
	}
	status, err := w.status, wire.RPCErrorf(wire.RPCInvalidRequest, "%.300s", bytes.TrimSpace(w.refusal))
	if r.rpc.ID != nil && r.rpcError == nil {
		if strings.HasPrefix(err.Message, "JSON RPC not handled") {
			status, err = http.StatusOK, wire.RPCErrorf(wire.RPCUnknownMethod, "unknown method %.60q", r.rpc.Method)
		} else if strings.HasSuffix(err.Message, `missing required "params"`) {
			status, err = http.StatusOK, wire.RPCErrorf(wire.RPCInvalidParams, "this method needs params")
		}
	}
	writeRPCError(w.ResponseWriter, status, r.rpc.ID, err)
}

// A statusRecorder keeps a response's status and drops the rest.
type statusRecorder struct {
	header http.Header
	status int
}

func (r *statusRecorder) Header() http.Header            { return r.header }
func (r *statusRecorder) WriteHeader(status int)         { r.status = status }
func (r *statusRecorder) Write(data []byte) (int, error) { return len(data), nil }
