package check

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestValuesFitTheirSchemaAtTheFirstTry(t *testing.T) {
	for _, text := range []string{
		`{"type":"integer","exclusiveMinimum":2000,"exclusiveMaximum":2003}`,
		`{"type":"integer","maximum":-5}`,
		`{"type":"integer","minimum":0,"maximum":100,"multipleOf":25}`,
		`{"type":"number","exclusiveMinimum":0,"maximum":0.5}`,
		`{"type":"string","minLength":5,"maxLength":5}`,
		`{"type":["array","null"],"minItems":5,"items":{"enum":["a",1]}}`,
		`{"type":"array","minItems":2,"maxItems":2,"prefixItems":[{"const":3},{"type":"boolean"}]}`,
		`{"required":["p"],"properties":{"p":{"anyOf":[{"$ref":"#/$defs/P"},{"type":"null"}]}},
			"$defs":{"P":{"type":"object","required":["x"],"properties":{"x":{"type":"integer"}}}}}`,
	} {
		s := new(schemas).compile("it", []byte(text))
		require.NotNil(t, s.resolved, text)
		g := generator{rand: rand.New(rand.NewPCG(1, 1))}
		distinct := map[string]bool{}
		for range 100 {
			value := g.value(s, s.root, 0)
			require.NoError(t, s.validate(value), text)
			distinct[string(encode(value))] = true
		}
		require.Greater(t, len(distinct), 1, text)
	}
}
