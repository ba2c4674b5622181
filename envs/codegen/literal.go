package codegen

import (
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// literalCase reads a test of the form assert function(literals) == literal.
// Most of MBPP's are, and they need no second process to judge them.
func literalCase(test, function string) (_ testCase, ok bool) {
	call, ok := strings.CutPrefix(strings.TrimRight(test, " \t\r\n"), "assert "+function)
	r := literalReader{rest: call}
	if !ok || !r.take("(") {
		return testCase{}, false
	}
	r.items(")", 0)
	arguments := call[:len(call)-len(r.rest)]
	if r.failed || !r.take("==") {
		return testCase{}, false
	}
	_, ok = literalKey(r.rest)
	return testCase{request: "gymd_candidate.call_literal " + arguments, want: strings.TrimSpace(r.rest)}, ok
}

// sameLiteral reports whether both texts are literals, and equal in Python.
func sameLiteral(got, want string) bool {
	gotKey, gotLiteral := literalKey(got)
	wantKey, wantLiteral := literalKey(want)
	return gotLiteral && wantLiteral && gotKey == wantKey
}

// literalKey returns a text that two literals share only if Python calls them equal, as it does 1, 1.0 and True.
// It reads the usual spellings of None, booleans, numbers, strings, lists, tuples, sets and dicts, and refuses all else.
func literalKey(text string) (key string, ok bool) {
	r := literalReader{rest: text}
	key = r.value(0)
	return key, !r.failed && strings.Trim(r.rest, " \t") == ""
}

const maxLiteralDepth = 100

type literalReader struct {
	rest   string
	failed bool
}

func (r *literalReader) take(token string) (found bool) {
	r.rest, found = strings.CutPrefix(strings.TrimLeft(r.rest, " \t"), token)
	return found
}

func (r *literalReader) fail() string {
	r.rest, r.failed = "", true
	return ""
}

func (r *literalReader) value(depth int) string {
	switch {
	case depth > maxLiteralDepth:
		return r.fail()
	case r.take("None"):
		return "None"
	case r.take("True"):
		return numberKey(big.NewFloat(1))
	case r.take("False"):
		return numberKey(new(big.Float))
	case r.take("set()"):
		return "set()"
	case r.take("'"):
		return r.text('\'')
	case r.take(`"`):
		return r.text('"')
	case r.take("["):
		items, _ := r.items("]", depth)
		return "[" + strings.Join(items, ",") + "]"
	case r.take("("):
		items, hasComma := r.items(")", depth)
		if len(items) == 1 && !hasComma {
			return items[0]
		}
		return "(" + strings.Join(items, ",") + ")"
	case r.take("{"):
		return r.setOrDict(depth)
	}
	return r.number()
}

// each calls read for every item up to the closing bracket.
func (r *literalReader) each(closing string, read func()) (hasComma bool) {
	for !r.failed && !r.take(closing) {
		if read(); r.take(",") {
			hasComma = true
		} else if !strings.HasPrefix(r.rest, closing) {
			r.fail()
		}
	}
	return hasComma
}

func (r *literalReader) items(closing string, depth int) (items []string, hasComma bool) {
	hasComma = r.each(closing, func() { items = append(items, r.value(depth+1)) })
	return items, hasComma
}

func (r *literalReader) setOrDict(depth int) string {
	entries, forms := map[string]string{}, map[bool]bool{}
	r.each("}", func() {
		key := r.value(depth + 1)
		isPair := r.take(":")
		if forms[isPair], entries[key] = true, key; isPair {
			entries[key] += ":" + r.value(depth+1)
		}
	})
	if len(forms) > 1 {
		return r.fail()
	}
	return "{" + strings.Join(slices.Sorted(maps.Values(entries)), ",") + "}"
}

// text reads the escapes that Go and Python share.
func (r *literalReader) text(quote byte) string {
	var text []rune
	for r.rest != "" && !strings.ContainsAny(r.rest[:1], "\x00\r\n") {
		if r.rest[0] == quote {
			r.rest = r.rest[1:]
			return strconv.Quote(string(text))
		}
		char, _, rest, err := strconv.UnquoteChar(r.rest, quote)
		if err != nil {
			break
		}
		text, r.rest = append(text, char), rest
	}
	return r.fail()
}

var numberLiteral = regexp.MustCompile(`^-?(?:0x[0-9a-f]+|(\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+([eE][-+]?\d+)|0|[1-9]\d{0,999})`)

func (r *literalReader) number() string {
	match := numberLiteral.FindStringSubmatch(r.rest)
	if match == nil {
		return r.fail()
	}
	r.rest = r.rest[len(match[0]):]
	if match[1] == "" && match[3] == "" {
		whole, _ := new(big.Int).SetString(match[0], 0) // the pattern has checked it
		return numberKey(new(big.Float).SetInt(whole))
	}
	float, err := strconv.ParseFloat(match[0], 64)
	if err != nil {
		return r.fail()
	}
	return numberKey(big.NewFloat(float))
}

// numberKey is exact, and short even for 5e-324.
func numberKey(n *big.Float) string {
	if n.Sign() == 0 { // -0.0 too
		return "0"
	}
	return n.Text('p', 0)
}
