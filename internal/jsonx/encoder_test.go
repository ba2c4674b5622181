package jsonx

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type plainCell struct {
	Name string `json:"name,omitempty"`
	Seen bool   `json:"seen"`
}

type plainBoard struct {
	Grid    []float64   `json:"grid"`
	Rows    [2][]int8   `json:"rows"`
	Cells   []plainCell `json:"cells,omitempty"`
	Corner  plainCell   `json:"corner,omitempty"`
	Best    *plainCell  `json:"best"`
	Last    *int        `json:"last,omitempty"`
	Score   float64     `json:"score,omitempty"`
	Nothing struct{}    `json:"nothing"`
}

func requireSameAsMarshal(t require.TestingT, v any) {
	want, wantErr := Marshal(v)
	got, err := NewEncoder(reflect.TypeOf(v).Elem()).Marshal(v)
	require.Equal(t, wantErr == nil, err == nil, "%#v", v)
	require.Equal(t, string(want), string(got))
}

func TestAnEncoderGivesTheBytesOfMarshal(t *testing.T) {
	require.NotNil(t, NewEncoder(reflect.TypeFor[plainBoard]()).plain)
	rapid.Check(t, func(t *rapid.T) { requireSameAsMarshal(t, new(rapid.Make[plainBoard]().Draw(t, "board"))) })
	for _, f := range []float64{0, 9, 10, 256, 265, -1, 0.5, 1e21, 1e-7, math.Copysign(0, -1), math.NaN(), math.Inf(-1)} {
		requireSameAsMarshal(t, &plainBoard{Grid: []float64{1, f}})
		requireSameAsMarshal(t, &plainBoard{Score: f, Corner: plainCell{Name: "a\xff<\u2028\""}})
	}
}

func TestAnEncoderLeavesOtherTypesToMarshal(t *testing.T) {
	type tree struct {
		Children []tree `json:"children"`
	}
	for _, v := range []any{
		&tree{[]tree{{}}}, &[]byte{1}, new(time.Unix(0, 0).UTC()), new(json.Number("1")), &map[string]int{"a": 1}, new(float32(0.1)),
		&struct{ plainCell }{}, &struct{ Untagged int }{}, &struct {
			N int `json:"n,string"`
		}{},
	} {
		require.Nil(t, NewEncoder(reflect.TypeOf(v).Elem()).plain, "%T", v)
		requireSameAsMarshal(t, v)
	}
}
