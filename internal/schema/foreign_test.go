package schema_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/schema"
)

const foreign = `{"type":"object","required":["id"],"properties":{
	"id":{"type":"integer"},
	"name":{"type":"string"},
	"limit":{"anyOf":[{"type":"integer"},{"type":"null"}]},
	"dry":{"type":["null","boolean"]},
	"either":{"type":["string","integer"]},
	"linked":{"$ref":"#/$defs/x","type":"integer"},
	"sizes":{"type":"array","items":{"type":"number"}},
	"pair":{"type":"array","prefixItems":[{"type":"string"}],"items":{"type":"integer"}},
	"closed":{"type":"object","properties":{"a":true},"additionalProperties":false}}}`

func TestForeignArgumentsAreConvertedOnlyWhereTheSchemaIsPlain(t *testing.T) {
	var decoded map[string]any
	require.NoError(t, json.Unmarshal([]byte(foreign), &decoded))
	for in, want := range map[string]string{
		`{"id":"9007199254740993","other":"3"}`:             `{"id":9007199254740993,"other":"3"}`,
		`{"id":3.0,"name":null,"limit":null,"dry":null}`:    `{"id":3,"limit":null,"dry":null}`,
		`{"id":1,"limit":"5","dry":"true","sizes":["1.5"]}`: `{"id":1,"limit":5,"dry":true,"sizes":[1.5]}`,
		`{"id":1,"either":"3","linked":"3","pair":["3",4]}`: `{"id":1,"either":"3","linked":"3","pair":["3",4]}`,
		`{"id":3.5}`:                "id: must be an integer, not 3.5",
		`{"name":3}`:                "name: must be a string, not 3; id: this field is required",
		`{"id":1,"closed":{"b":1}}`: "closed.b: unknown field; the fields are a",
	} {
		out, problems := schema.NewForeign(decoded).Conform([]byte(in))
		if problems != nil {
			out = []byte(problems.String())
		}
		require.Equal(t, want, string(out))
	}
}

func FuzzForeign(f *testing.F) {
	f.Add(foreign, `{"id":"1","sizes":[1],"closed":{"a":null}}`)
	f.Add(`{"required":[{}],"properties":{"a":{"type":[[],"null"],"nullable":{},"anyOf":3}},"additionalProperties":{}}`, `{"a":1}`)
	f.Fuzz(func(t *testing.T, text, arguments string) {
		var decoded, object map[string]any
		if json.Unmarshal([]byte(text), &decoded) != nil || json.Unmarshal([]byte(arguments), &object) != nil || object == nil {
			t.Skip()
		}
		s := schema.NewForeign(decoded)
		if once, problems := s.Conform([]byte(arguments)); problems == nil {
			twice, problems := s.Conform(once)
			require.Empty(t, problems)
			require.Equal(t, string(once), string(twice))
		}
	})
}
