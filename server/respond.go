package server

import (
	"errors"
	"net/http"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// readBody reads a body within the size limit. If it can't, it replies and returns false.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := []byte(nil), errTooLarge
	if r.ContentLength <= s.config.MaxMessageBytes {
		body, err = readAll(r.Body, s.config.MaxMessageBytes)
	}
	if errors.Is(err, errTooLarge) {
		writeDetail(w, http.StatusRequestEntityTooLarge, s.errTooLarge().Message)
	} else if err != nil {
		writeDetail(w, http.StatusBadRequest, "the body could not be read: "+err.Error())
	}
	return body, err == nil
}

var jsonContentType = []string{"application/json"}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = jsonContentType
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
	if err.Code == envcore.CodeCapacity {
		w.Header().Set("Retry-After", "1")
	}
	writeValue(w, statusOf(err), body)
}

func statusOf(err *envcore.Error) int {
	switch {
	case err.Code == envcore.CodeValidation, err.Code == envcore.CodeInvalidJSON:
		return http.StatusUnprocessableEntity
	case err.Code == envcore.CodeSession:
		return http.StatusNotFound
	case err.Code == envcore.CodeCapacity:
		return http.StatusServiceUnavailable
	case err.Reason == envcore.ReasonEpisodeDone:
		return http.StatusConflict
	case err.Reason == envcore.ReasonTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}
