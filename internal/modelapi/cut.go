package modelapi

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
)

const (
	smallestContext = 128 // tokens; no prompt is cut to fewer

	// Few texts have more bytes to a token than the first of these, or fewer than the second.
	manyBytesPerToken, fewBytesPerToken = 6, 2

	// cutMargin is how far past a round number a cut prompt may reach, and templateTokens what a template may add to a round.
	cutMargin, templateTokens = 4, 64
)

// A CutDetector follows one conversation, and finds out if the endpoint has cut its prompt to fit the context.
// Ollama does that without a word: it drops the oldest messages, and then the start of the last.
type CutDetector struct {
	tokens, bytes int64 // of the last prompt
}

// A Resend sends the same request again, with padding after the text of the
// first message that is not the system's, and with that limit on the reply.
type Resend func(padding string, limit int) (Response, error)

// Cut takes each response that is OK, with the size of all the text that its request held.
//
// A count of tokens that looks wrong proves nothing, as tokenizers, templates and caches differ. So Cut then
// resends the request with a little more text. Only a prompt that is cut comes to the very same count again.
func (d *CutDetector) Cut(res Response, textBytes int, resend Resend) (bool, error) {
	last := *d
	*d = CutDetector{res.promptTokens(), int64(textBytes)}
	if !d.doubtful(last, res.fromOllama()) {
		return false, nil
	}
	limit := 1
	if !res.json.Get("choices").Exists() {
		limit = 16 // the least that OpenAI's Responses API takes
	}
	again, err := resend(" 1 2 3", limit)
	if err == nil && !again.blamesRequest() && !again.ContextFull() && !again.Unreadable() { // a refusal has no count, so it shows no cut
		err = errors.New(again.StatusText())
	}
	if err != nil {
		return false, fmt.Errorf("checking whether the prompt was cut: %w", err)
	}
	return again.promptTokens() == d.tokens, nil
}

// doubtful reports whether the count has grown too little for the new text, or has stopped at the usual size of a context.
func (d *CutDetector) doubtful(last CutDetector, ollama bool) bool {
	added := d.bytes - last.bytes
	if d.tokens < smallestContext {
		return false
	} else if d.bytes < d.tokens && !ollama { // the text is too small a part of the count to explain it
		return d.tokens < last.tokens
	}
	powerOfTwo := int64(1) << bits.Len64(uint64(d.tokens-cutMargin-1))
	reach := d.tokens + 1
	if ollama { // it is known to cut, and costs nothing to ask
		reach = max(d.tokens, last.tokens+added/fewBytesPerToken) + templateTokens
	}
	return d.tokens-last.tokens < added/manyBytesPerToken || powerOfTwo <= reach
}

func (r Response) promptTokens() int64 {
	return cmp.Or(r.json.Get("usage.prompt_tokens").Int(), r.json.Get("usage.input_tokens").Int())
}
