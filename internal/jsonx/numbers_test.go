package jsonx

import (
	"math"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
)

func TestFloatSlicesEncodeAsByDefault(t *testing.T) {
	for _, floats := range [][]float64{
		nil, {}, {0}, {0, 1, 9, 10, -1, 2048}, {1, 0.5}, {math.Copysign(0, -1)},
		{math.MaxInt32, math.MinInt32}, {math.MaxInt32 + 1}, {1e21}, {1, math.NaN()}, {math.Inf(-1)},
	} {
		for _, v := range []any{
			floats, &floats, [][]float64{floats, floats}, map[string]any{"grid": floats},
			struct {
				Grid []float64 `json:"grid,omitempty"`
			}{floats},
			struct {
				Grid []float64 `json:"grid,string"` //nolint:staticcheck // an author's mistake must not change either
			}{floats},
		} {
			want, wantErr := json.Marshal(v, options)
			got, err := Marshal(v)
			if assert.Equal(t, wantErr == nil, err == nil, "%#v", v) && err == nil {
				assert.Equal(t, string(want), string(got))
			}
		}
	}
}
