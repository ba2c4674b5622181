package modelapi

import (
	"encoding/json"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// A Response is an endpoint's answer.
type Response struct {
	// Status is that of HTTP, or the code of an error that came with status 200.
	// Gateways such as OpenRouter send the status before the model has finished.
	Status int
	Header http.Header
	Body   []byte

	json gjson.Result
}

func newResponse(status int, header http.Header, body []byte) Response {
	r := Response{Status: status, Header: header, Body: body}
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if (kind == "application/json" || strings.HasSuffix(kind, "+json")) && json.Valid(body) {
		r.json = gjson.ParseBytes(body)
	}
	if code := r.ErrorMember().Get("code").Int(); status == http.StatusOK && code >= 400 && code < 600 {
		r.Status = int(code)
	}
	return r
}

// JSON returns the body, or an empty result unless it is JSON and is labelled so. Its members are read by path,
// since compatible servers differ in the ones that they send and in their types.
func (r Response) JSON() gjson.Result { return r.json }

// ErrorMember returns the error that the body or its choice holds, or an empty result.
func (r Response) ErrorMember() gjson.Result {
	for _, path := range []string{"error", "choices.0.error"} {
		if e := r.json.Get(path); e.Str != "" || len(e.Map()) > 0 {
			return e
		}
	}
	return gjson.Result{}
}

// OK reports whether neither the status nor the body tells of an error.
func (r Response) OK() bool { return r.Status == http.StatusOK && !r.ErrorMember().Exists() }

// says reports whether the response is an error with such words. What a model wrote beside the error is not searched.
func (r Response) says(words *regexp.Regexp) bool {
	if e := r.ErrorMember(); e.Exists() {
		return words.MatchString(e.Raw)
	}
	return r.Status != http.StatusOK && words.Match(r.Body)
}

// blamesRequest reports whether an error, if there is one, may be about what the request holds.
func (r Response) blamesRequest() bool {
	return r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity || r.Status == http.StatusOK
}

// Servers share no codes for these errors, so they are known by their words.
var (
	overflow      = regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum model length|max_model_len|(prompt|input|string) (is )?too long`)
	vagueOverflow = regexp.MustCompile(`(?i)too long|too many tokens`)
	parseFailure  = regexp.MustCompile(`(?i)failed to parse (input at pos|tool call)|output that does not match the expected|error parsing tool call|tool_use_failed`)
	aboutImages   = regexp.MustCompile(`(?i)image input|support.{0,20}image|multimodal (model|data)`)

	// Ollama passes on the errors of its model/parsers package as they are, some of them straight from
	// Go's decoders. Its other errors that quote a decoder start with words of their own.
	ollamaParseFailure = regexp.MustCompile(`^(` + strings.Join([]string{
		`EOF$`, `XML syntax error`, `xml: `, `expected element type`,
		`invalid character `, `unexpected end of JSON input`, `json: cannot unmarshal`,
		`failed to parse (JSON|XML|Laguna|function call)`, `empty (\w+ )?(function|tool call) name`,
		`mismatched arg_key`, `incomplete GLM tool call`, `(undeclared |parse )?Glimmer `,
	}, "|") + `)`)
)

// ContextFull reports whether the request was too long for the model. Status 413 alone
// doesn't say so: a proxy sends it for its own limit, and Groq for a rate limit.
func (r Response) ContextFull() bool {
	return (r.blamesRequest() || r.Status == http.StatusRequestEntityTooLarge) && r.says(overflow)
}

// MayBeContextFull also takes words that servers use for timeouts and rate limits as well.
// It is for a caller that tells these apart by sending a shorter request.
func (r Response) MayBeContextFull() bool {
	return r.ContextFull() || r.Status != http.StatusOK && r.blamesRequest() && r.says(vagueOverflow)
}

// Unreadable reports whether the endpoint could not parse what its model wrote.
func (r Response) Unreadable() bool {
	e, internal := r.ErrorMember(), r.Status == http.StatusInternalServerError
	return (internal || r.blamesRequest()) && r.says(parseFailure) ||
		internal && e.Get("type").Str == "api_error" && ollamaParseFailure.MatchString(e.Get("message").Str) ||
		strings.Contains(r.json.Get("choices.0.[finish_reason,native_finish_reason]").Raw, "MALFORMED_FUNCTION_CALL") // Gemini's
}

// MayRefuseImages reports whether a request that has images might succeed without them.
// A model that takes none gets any 400 from most servers, a 404 from OpenRouter and a 500 from llama.cpp.
// Their size may also bring a 413 from a proxy.
func (r Response) MayRefuseImages() bool {
	if r.Unreadable() || r.ContextFull() {
		return false
	} else if r.Status == http.StatusNotFound || r.Status == http.StatusInternalServerError {
		return r.says(aboutImages)
	}
	return r.Status == http.StatusRequestEntityTooLarge || r.Status != http.StatusOK && r.blamesRequest()
}

var ollamaResponseID = regexp.MustCompile(`^resp_\d{1,6}$`)

// fromOllama goes by the fingerprint of a chat completion. The Responses API has none, so
// there it goes by Ollama's short ids, together with a member that few other servers send.
func (r Response) fromOllama() bool {
	return r.json.Get("system_fingerprint").Str == "fp_ollama" ||
		ollamaResponseID.MatchString(r.json.Get("id").Str) && r.json.Get("frequency_penalty").Exists()
}
