// Package jsonx fixes how gymd reads and writes JSON, on top of the json/v2 packages.
//
// Struct tags mean what they mean in encoding/json. Unlike there, names match
// case-sensitively, duplicate names are refused, and nil slices and maps encode
// as [] and {}, because typed clients crash on null.
package jsonx

import (
	"bytes"
	stdjson "encoding/json"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Models emit lone surrogates and tools cut strings in mid-rune. Both become U+FFFD.
var lenientText = jsontext.AllowInvalidUTF8(true)

var options = json.JoinOptions(
	lenientText,
	json.Deterministic(true), // the same episode must give the same bytes
	jsonv1.OmitEmptyWithLegacySemantics(true),
	jsonv1.FormatByteArrayAsArray(true),
	jsonv1.FormatDurationAsNano(true),
)

// json/v2 takes the standard library's Number for a string.
var marshalOptions = json.JoinOptions(options, json.WithMarshalers(
	json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return stdjson.Marshal(n) }),
))

var unmarshalOptions = json.JoinOptions(options, json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFunc(func(data []byte, n *stdjson.Number) error { return stdjson.Unmarshal(data, n) }),
	json.UnmarshalFromFunc(keepLargeIntegers),
)))

// Marshal encodes v. NaN and infinities are errors.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, marshalOptions) }

// Unmarshal decodes data into v. In an untyped value a number becomes a float64,
// except an integer too large for one to hold exactly, which becomes a json.Number.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, unmarshalOptions) }

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only says that U+FFFD was substituted
	return dst
}

// AppendFloat appends a finite number so that Python reads it as a float, not an int.
func AppendFloat(dst []byte, f float64) []byte {
	if whole := int64(f); float64(whole) == f && -1<<53 < whole && whole < 1<<53 {
		return append(strconv.AppendInt(dst, whole, 10), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, 64)
}

// AppendMembers appends the members of a compact JSON object to an object that
// is still open, with a comma on the left where one is needed.
func AppendMembers(dst, object []byte) []byte {
	if len(object) <= len("{}") {
		return dst
	}
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(dst, object[1:len(object)-1]...)
}

// AppendLine appends valid JSON with no line break in it. Those can only be white space.
func AppendLine(dst, value []byte) []byte {
	return append(dst, bytes.ReplaceAll(value, []byte("\n"), nil)...)
}

// AppendName appends a member's name and colon to an object that is still open.
func AppendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(AppendString(dst, name), ':')
}
