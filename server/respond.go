package server

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
	"github.com/gymd-dev/gymd/internal/wire"
)

// readBody reads a body within the limits. If it can't, it replies and returns false.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) (message, bool) {
	body, err := message{}, errTooLarge
	if r.ContentLength <= s.config.MaxMessageBytes {
		body, err = s.readMessage(r.Body, bodyDeadline{w})
	}
	switch {
	case err == nil:
	case errors.Is(err, errTooLarge):
		writeDetail(w, http.StatusRequestEntityTooLarge, s.errTooLarge().Message)
	case errors.Is(err, errNoMemory):
		writeError(w, s.errNoMemory())
	case errors.Is(err, os.ErrDeadlineExceeded):
		writeDetail(w, http.StatusRequestTimeout, "the body came too slowly")
	default:
		writeDetail(w, http.StatusBadRequest, "the body could not be read: "+err.Error())
	}
	return body, err == nil
}

// decodeBody is readBody for a body that is an R.
func decodeBody[R any](c caller, w http.ResponseWriter, r *http.Request) (req R, ok bool) {
	body, ok := c.readBody(w, r)
	if !ok {
		return req, false
	}
	defer body.release()
	if err := jsonx.Screen(body.data); err != nil {
		writeError(w, &envcore.Error{Code: envcore.CodeInvalidJSON, Message: err.Error()}, "body")
		return req, false
	}
	problems := schema.MustDecoder[R]().Decode(body.data, &req, nil)
	if problems != nil {
		writeError(w, wire.Invalid(problems...), "body")
	}
	return req, problems == nil
}

// A bodyDeadline leaves writing alone, so that the client can be told why.
type bodyDeadline struct{ http.ResponseWriter }

func (w bodyDeadline) SetDeadline(t time.Time) error {
	return http.NewResponseController(w.ResponseWriter).SetReadDeadline(t)
}

func setWriteDeadline(w http.ResponseWriter, patience time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // not every writer has one
}

// claimReply counts a reply against the budget while it is written to w, if it is large.
func (s *Server) claimReply(w http.ResponseWriter, reply []byte) *claim {
	if len(reply) <= largeMessage {
		return nil
	}
	return s.budget.claimReply(len(reply), func() { setWriteDeadline(w, 0) })
}

// writeResult is writeJSON for what an environment returned, which may be large.
func (s *Server) writeResult(w http.ResponseWriter, body []byte) {
	defer s.claimReply(w, body).release()
	writeJSON(w, http.StatusOK, body)
}

var jsonContentType = []string{"application/json"}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = jsonContentType
	setWriteDeadline(w, transferPatience)
	w.WriteHeader(status)
	_, _ = w.Write(body) // there is nobody left to tell
}

func writeValue(w http.ResponseWriter, status int, v any) {
	body, err := jsonx.Marshal(v)
	if err != nil {
		writeDetail(w, http.StatusInternalServerError, "the reply has no JSON form: "+err.Error())
		return
	}
	writeJSON(w, status, body)
}

func writeDetail(w http.ResponseWriter, status int, detail string) {
	writeJSON(w, status, append(jsonx.AppendString([]byte(`{"detail":`), detail), '}'))
}

// writeError writes an error as FastAPI would. loc goes in front of the locations of bad fields.
func writeError(w http.ResponseWriter, err *envcore.Error, loc ...any) {
	body := struct {
		Detail any `json:"detail"`
		*envcore.Error
	}{err.Message, new(*err)}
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
	hintRetry(w, err)
	writeValue(w, statusOf(err), body)
}

func hintRetry(w http.ResponseWriter, err *envcore.Error) {
	if statusOf(err) == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
}

func statusOf(err *envcore.Error) int {
	switch {
	case err.Code == envcore.CodeValidation, err.Code == envcore.CodeInvalidJSON:
		return http.StatusUnprocessableEntity
	case err.Code == envcore.CodeSession:
		return http.StatusNotFound
	case err.Code == envcore.CodeCapacity, err.Reason == envcore.ReasonUnreachable:
		return http.StatusServiceUnavailable
	case err.Reason == envcore.ReasonEpisodeDone, err.Reason == envcore.ReasonNotForkable:
		return http.StatusConflict
	case err.Reason == envcore.ReasonTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}
