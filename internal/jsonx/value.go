package jsonx

import (
	"bytes"
	"unicode/utf8"
)

// A Value is JSON text. One that comes from [Parse] also knows where all its parts are, so the
// layers that a message passes, from its envelope to a tool's arguments, don't scan it again.
type Value struct {
	Text  []byte
	Index Index // may be nil
}

// An Index lists the parts of one valid text, each followed by its own.
type Index []part

// A part is a member or an element. Its offsets count from the start of what holds it.
type part struct {
	name, nameEnd, start, end uint32
	inner                     uint32 // how many of the following parts are within it
}

// Parse screens a message from outside, as [Screen] does, and indexes it. A message that is
// broken, very large or unusual gets no index: reading its parts then checks it, and reports any error.
func Parse(data []byte) (Value, error) {
	if len(data) <= maxIndexedBytes {
		text := bytes.Trim(data, " \t\r\n")
		p := parser{text: text, parts: make(Index, 0, min(bytes.Count(text, []byte(":"))*5/4, 8+len(text)/12, maxParts))}
		if p.value(0, 0) == len(text) && utf8.Valid(text) {
			return Value{text, p.parts}, nil
		}
	}
	return Value{Text: data}, Screen(data)
}

// Members calls visit for each member of an object, like the function [Members].
func (v Value) Members(visit func(name []byte, value Value)) error {
	if v.Index == nil || v.Text[0] != '{' {
		return Members(v.Text, func(name, value []byte) { visit(name, Value{Text: value}) })
	}
	for i := 0; i < len(v.Index); i += 1 + int(v.Index[i].inner) {
		visit(v.Text[v.Index[i].name:v.Index[i].nameEnd], v.at(i))
	}
	return nil
}

// Elements calls visit for each element of an array, like the function [Elements].
func (v Value) Elements(visit func(Value)) error {
	if v.Index == nil {
		return Elements(v.Text, func(value []byte) { visit(Value{Text: value}) })
	}
	for i := 0; i < len(v.Index); i += 1 + int(v.Index[i].inner) {
		visit(v.at(i))
	}
	return nil
}

func (v Value) at(i int) Value {
	p := v.Index[i]
	return Value{v.Text[p.start:p.end:p.end], v.Index[i+1 : i+1+int(p.inner)]}
}

// Past these limits a text is left to the library.
const (
	maxIndexedBytes = 4 << 20
	maxParts        = 1 << 15
	maxMembers      = 32 // of one object, whose names are compared pair by pair
)

// A parser accepts the JSON that clients usually send, and never what the library would refuse.
// Its methods take an offset and return the one after what they have read, or else -1.
type parser struct {
	text  []byte
	parts Index
}

func (p *parser) peek(i int) byte {
	if uint(i) < uint(len(p.text)) {
		return p.text[i]
	}
	return 0
}

func (p *parser) space(i int) int {
	for c := p.peek(i); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = p.peek(i) {
		i++
	}
	return i
}

func (p *parser) value(i, depth int) int {
	switch c := p.peek(i); c {
	case '{', '[':
		return p.container(i, depth+1)
	case '"':
		return p.quoted(i)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if end := i + len(word); end <= len(p.text) && string(p.text[i:end]) == word {
				return end
			}
		}
		return -1
	}
	return p.number(i)
}

func (p *parser) container(open, depth int) int {
	closer, first := p.text[open]+2, len(p.parts) // in ASCII, } and ] are two after { and [
	i := p.space(open + 1)
	if p.peek(i) == closer && depth <= MaxDepth {
		return i + 1
	}
	for count := 0; depth <= MaxDepth && len(p.parts) < maxParts; count++ {
		var name, nameEnd int
		if closer == '}' {
			name, nameEnd = i+1, p.quoted(i)-1
			if nameEnd < 0 || count == maxMembers || !p.isNewName(p.text[name:nameEnd], open, first) {
				return -1
			}
			if i = p.space(nameEnd + 1); p.peek(i) != ':' {
				return -1
			}
			i = p.space(i + 1)
		}
		at := len(p.parts)
		p.parts = append(p.parts, part{})
		end := p.value(i, depth)
		p.parts[at] = part{uint32(name - open), uint32(nameEnd - open), uint32(i - open), uint32(end - open), uint32(len(p.parts) - at - 1)}
		if i = p.space(end); p.peek(i) == closer {
			return i + 1
		} else if p.peek(i) != ',' {
			break
		}
		i = p.space(i + 1)
	}
	return -1
}

// isNewName is false for a name with an escape too, which could spell one that the object has.
func (p *parser) isNewName(name []byte, open, first int) bool {
	for i := first; i < len(p.parts); i += 1 + int(p.parts[i].inner) {
		if bytes.Equal(name, p.text[open:][p.parts[i].name:p.parts[i].nameEnd]) {
			return false
		}
	}
	return bytes.IndexByte(name, '\\') < 0
}

func (p *parser) quoted(i int) int {
	if p.peek(i) != '"' {
		return -1
	}
	for text, i := p.text, i+1; i < len(text) && text[i] >= ' '; i++ {
		if text[i] == '"' {
			return i + 1
		} else if text[i] != '\\' {
			continue
		}
		i++
		switch p.peek(i) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		case 'u':
			if i+5 > len(text) || len(bytes.TrimLeft(text[i+1:i+5], "0123456789abcdefABCDEF")) > 0 {
				return -1
			}
		default:
			return -1
		}
	}
	return -1
}

func (p *parser) number(i int) int {
	if p.peek(i) == '-' {
		i++
	}
	if p.peek(i) == '0' {
		i++
	} else {
		i = p.digits(i)
	}
	if p.peek(i) == '.' {
		i = p.digits(i + 1)
	}
	if p.peek(i)|0x20 == 'e' {
		if i++; p.peek(i) == '+' || p.peek(i) == '-' {
			i++
		}
		i = p.digits(i)
	}
	return i
}

func (p *parser) digits(i int) int {
	if p.peek(i)-'0' > 9 {
		return -1
	}
	for p.peek(i)-'0' <= 9 {
		i++
	}
	return i
}
