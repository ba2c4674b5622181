package httpx

import (
	"net/http"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// WriteDetail replies with an error that has only a text.
func WriteDetail(w http.ResponseWriter, status int, detail string) {
	WriteJSON(w, status, append(jsonx.AppendString([]byte(`{"detail":`), detail), '}'))
}

// WriteError writes an error as FastAPI would. loc goes in front of the locations of bad fields.
func WriteError(w http.ResponseWriter, err *envcore.Error, loc ...any) {
	WriteNumberedError(w, 0, err, loc...)
}

// WriteNumberedError is WriteError for a request that has used up seq, unless that is zero.
func WriteNumberedError(w http.ResponseWriter, seq uint64, err *envcore.Error, loc ...any) {
	body := struct {
		Detail any `json:"detail"`
		*envcore.Error
		Seq uint64 `json:"seq,omitempty"`
	}{err.Message, new(*err), seq}
	if err.Code == envcore.CodeValidation || err.Code == envcore.CodeInvalidJSON {
		fields := slices.Clone(err.Fields)
		if len(fields) == 0 {
			fields = []envcore.FieldError{{Type: "json_invalid", Msg: err.Message}}
		}
		for i := range fields {
			fields[i].Loc = slices.Concat(loc, fields[i].Loc)
		}
		body.Detail, body.Fields = fields, nil
	}
	WriteValue(w, statusOf(w, err), body)
}

// statusOf returns the status of an error, and adds Retry-After if that goes with it.
func statusOf(w http.ResponseWriter, err *envcore.Error) int {
	switch {
	case err.Code == envcore.CodeValidation, err.Code == envcore.CodeInvalidJSON:
		return http.StatusUnprocessableEntity
	case err.Code == envcore.CodeSession:
		return http.StatusNotFound
	case err.Code == envcore.CodeCapacity, err.Reason == envcore.ReasonUnreachable:
		return Unavailable(w)
	case err.Reason == envcore.ReasonEpisodeDone, err.Reason == envcore.ReasonNotForkable, err.Reason == envcore.ReasonNoReset:
		return http.StatusConflict
	case err.Reason == envcore.ReasonTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}

// Unavailable adds Retry-After, and returns the status that goes with it.
func Unavailable(w http.ResponseWriter) int {
	w.Header().Set("Retry-After", "1")
	return http.StatusServiceUnavailable
}

// RPCError words an error for an agent. It returns nil for nil.
func RPCError(err *envcore.Error) *wire.RPCError {
	if err == nil {
		return nil
	}
	err = err.Redacted()
	rpc := &wire.RPCError{Code: wire.RPCInternalError, Message: err.Message, Data: &wire.RPCErrorData{
		Code: err.Code, Reason: err.Reason, Fault: err.Fault, ActiveSessions: err.ActiveSessions, MaxSessions: err.MaxSessions, RetryAfterSeconds: err.RetryAfterSeconds,
	}}
	switch err.Code {
	case envcore.CodeCapacity, envcore.CodeFactory:
		rpc.Code = wire.RPCServerError
	case envcore.CodeSession, envcore.CodeValidation:
		rpc.Code = wire.RPCInvalidParams
	}
	return rpc
}

// WriteRPCError replies with a JSON-RPC error.
func WriteRPCError(w http.ResponseWriter, status int, id []byte, err *wire.RPCError) {
	WriteJSON(w, status, wire.AppendRPCResponse(nil, id, nil, err))
}

// RefuseMCP answers a standard MCP client's request that has reached no session.
func RefuseMCP(w http.ResponseWriter, id []byte, err *envcore.Error) {
	failure := RPCError(err)
	failure.Code = wire.RPCServerError
	WriteRPCError(w, statusOf(w, err), id, failure)
}
