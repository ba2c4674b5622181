package schema_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/schema"
)

type item struct {
	Count uint8  `json:"count" validate:"min=1"`
	Size  string `json:"size,omitempty" validate:"omitempty,oneof=s m 'x l'"`
}

type order struct {
	ID    int64          `json:"id"`
	Gift  bool           `json:"gift,omitempty"`
	Price *float64       `json:"price,omitempty" validate:"omitempty,gt=0"`
	Items []item         `json:"items,omitempty" validate:"max=2,dive"`
	Extra map[string]any `json:"extra,omitempty"`
}

var orders = schema.MustDecoder[order]()

func TestValuesConvertAtAnyDepth(t *testing.T) {
	var got order
	require.Nil(t, orders.Decode([]byte(
		`{"id":"9007199254740993","gift":"True","price":" 2.5","items":[{"count":2.0,"size":null}],"extra":{"big":9007199254740993}}`), &got, nil))
	assert.Equal(t, order{9007199254740993, true, new(2.5), []item{{Count: 2}}, map[string]any{"big": json.Number("9007199254740993")}}, got)
}

func TestProblemsNameTheField(t *testing.T) {
	for input, want := range map[string]string{
		`{}`:                                      "id: this field is required",
		`{"ID":1,"id":1}`:                         "ID: unknown field; the fields are id, gift, price, items, extra",
		`{"id":true}`:                             "id: must be an integer, not true",
		`{"id":"0x10"}`:                           `id: must be an integer, not "0x10"`,
		`{"id":1.0000000000000000001}`:            "id: must be an integer, not 1.0000000000000000001",
		`{"id":1,"gift":1}`:                       "gift: must be true or false, not 1",
		`{"id":1,"price":"NaN"}`:                  `price: must be a number, not "NaN"`,
		`{"id":1,"price":0}`:                      "price: must be more than 0",
		`{"id":1,"items":[{"count":256}]}`:        "items.0.count: 256 is out of range for uint8",
		`{"id":1,"items":[{"count":1},{}]}`:       "items.1.count: this field is required",
		`{"id":1,"items":[{"count":0}]}`:          "items.0.count: must be at least 1",
		`{"id":1,"items":[null]}`:                 "items.0: must be an object, not null",
		`{"id":1,"items":[{"count":1,"size":5}]}`: "items.0.size: must be a string, not 5",
	} {
		assert.Equal(t, want, orders.Decode([]byte(input), new(order), nil).String())
	}
}

func TestRulesShowInTheSchema(t *testing.T) {
	items := orders.Schema.Properties["items"]
	assert.Equal(t, new(2), items.MaxItems)
	assert.Equal(t, []any{"s", "m", "x l"}, items.Items.Properties["size"].Enum)
	assert.Equal(t, new(0.0), orders.Schema.Properties["price"].ExclusiveMinimum)
}

// FuzzDecode checks that whatever is accepted fits the published schema.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"id":"1e3","gift":"true","price":1,"items":[{"count":"2","size":"m"}],"extra":{"a":[1]}}`))
	resolved, err := orders.Schema.Resolve(nil)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		var got order
		if orders.Decode(data, &got, nil) != nil {
			return
		}
		got.Extra = nil // it may hold numbers that encoding/json can't read back
		encoded, err := jsonx.Marshal(got)
		require.NoError(t, err)
		var plain any
		require.NoError(t, json.Unmarshal(encoded, &plain))
		require.NoError(t, resolved.Validate(plain))
	})
}
