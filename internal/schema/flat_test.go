package schema

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzFlat checks that the quick way to decode gives what the general way does.
func FuzzFlat(f *testing.F) {
	type extras struct {
		Game   string         `json:"game,omitempty"`
		Params map[string]any `json:"params,omitempty"`
	}
	type move struct {
		extras
		Column int    `json:"column" validate:"min=0,max=6"`
		Note   string `json:"note,omitempty"`
		Pass   bool   `json:"pass,omitempty"`
	}
	for _, seed := range []string{
		`{"column":3,"note":"a\u00e9\ud800","pass":true,"metadata":{}}`, `{"column":"3"}`, `{"column":-0}`, `{"column":3.0,"note":null}`,
		`{"column":1,"game":"a"}`, `{"column":1,"params":{"a":1}}`, `{"column":-1}`, `{"column":7}`, `{"column":99999999999999999999}`, `{"column":1,"column":2}`, `{"note":""}`, `{"column":1,"x":1}`, "{\"column\":1,\"note\":\"\xff\"}",
	} {
		f.Add([]byte(seed))
	}
	quick := MustDecoder[move]()
	require.True(f, quick.flatHasRules)
	general := *quick
	general.flat = nil
	skip := func(name string) bool { return name == "metadata" }
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want move
		problems := general.Decode(data, &want, skip)
		require.Equal(t, problems, quick.Decode(data, &got, skip))
		if problems == nil {
			require.Equal(t, want, got)
		}
	})
}

func TestInputNeverSetsAnEmbeddedStructThatJSONOmits(t *testing.T) {
	type Private struct {
		Bonus int `json:"bonus,omitempty"`
	}
	type move struct {
		Private `json:"-"`
	}
	var got move
	_ = MustDecoder[move]().Decode([]byte(`{"bonus":1}`), &got, nil)
	require.Zero(t, got)
}
