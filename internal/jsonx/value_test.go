package jsonx

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// outline lists all the parts of a value, at every depth.
func outline(v Value) (parts []string) {
	visit := func(name []byte, inner Value) {
		parts = append(append(parts, string(name), string(inner.Text)), outline(inner)...)
	}
	if Kind(v.Text) == '[' {
		_ = v.Elements(func(inner Value) { visit(nil, inner) })
	} else if Kind(v.Text) == '{' {
		_ = v.Members(visit)
	}
	return parts
}

func TestUsualMessagesAreIndexed(t *testing.T) {
	for _, text := range []string{`{}`, ` {"type": "step", "data": {"a": [1, -2.5e+3, true, null, {}], "b": "é\u00e9\n"}}` + "\n"} {
		v, err := Parse([]byte(text))
		require.NoError(t, err)
		require.NotNil(t, v.Index, text)
	}
}

// FuzzParse checks that an index is made only of what the library accepts, and has the parts that the library finds.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":{"b":[1,{"c":"d"},[]],"e":{}},"f":-0.5E3}`, ` [ 1 , "x" ] `, `{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `{"a":{"a":1},"b":2}`,
		`{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `[1,]`, `{"a":1,}`, `{"a" 1}`, `[1}`, `[tru]`, `["\x"]`, `["\u12"]`, `["\ud800"]`,
		"[\"\n\"]", "[\"\xff\"]", `{} x`, `"`, `["\`, ``, `{1:2}`, `[NaN]`,
		strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth), strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		require.Equal(t, Screen(data), err)
		if v.Index != nil {
			require.NoError(t, Valid(data))
			require.Equal(t, outline(Value{Text: v.Text}), outline(v))
		}
	})
}
