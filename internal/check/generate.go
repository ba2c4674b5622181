package check

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxDepth    = 6    // ends a recursive schema
	maxLength   = 4096 // of a string or an array, whatever its schema asks for
	sampleTries = 20
)

var plainTexts = []string{"", "a", "1", "42", "-3.5", "hello", "crane", "two words", "żółw 🐢", "a\nb", `"`}

// A generator makes values from schemas.
type generator struct {
	rand *rand.Rand
	seen []string // texts from observations, such as ids, that an action may need
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// sample returns a value for part, a subschema of whole. It follows only the common
// keywords, so the value may not fit.
func (g *generator) sample(whole *compiledSchema, part *jsonschema.Schema) (value any) {
	for range sampleTries {
		if value = g.value(whole, part, 0); whole.validate(value) == nil {
			break
		}
	}
	return value
}

func (g *generator) arguments(t tool) any {
	if t.input == nil {
		return object{}
	}
	return g.sample(t.input, t.input.root)
}

func (g *generator) value(whole *compiledSchema, s *jsonschema.Schema, depth int) any {
	s = whole.follow(s)
	forms := slices.Concat(s.AnyOf, s.OneOf, s.AllOf)
	switch {
	case depth > maxDepth:
		return nil
	case s.Const != nil:
		return *s.Const
	case len(s.Enum) > 0:
		return pick(g.rand, s.Enum)
	case len(s.Examples) > 0 && g.rand.IntN(2) == 0:
		return pick(g.rand, s.Examples)
	case len(forms) > 0 && s.Properties == nil:
		return g.value(whole, pick(g.rand, forms), depth+1)
	}
	typ := s.Type
	if len(s.Types) > 0 {
		typ = pick(g.rand, s.Types)
	} else if typ == "" && (s.Properties != nil || depth == 0) {
		typ = "object"
	}
	switch typ {
	case "null":
		return nil
	case "boolean":
		return g.rand.IntN(2) == 0
	case "integer", "number":
		return g.number(s, typ == "integer")
	case "array":
		items := make([]any, fitLength(g.rand.IntN(4), s.MinItems, s.MaxItems))
		for i := range items {
			item := s.Items
			if i < len(s.PrefixItems) {
				item = s.PrefixItems[i]
			}
			items[i] = g.value(whole, item, depth+1)
		}
		return items
	case "object":
		members, fields := object{}, fieldNames(s)
		for _, name := range fields {
			if len(fields) == 1 || slices.Contains(s.Required, name) || g.rand.IntN(3) == 0 {
				members[name] = g.value(whole, s.Properties[name], depth+1)
			}
		}
		return members
	}
	return g.text(s)
}

// number prefers the bounds and small values, which is where indexes go wrong.
func (g *generator) number(s *jsonschema.Schema, whole bool) float64 {
	low, high, margin := math.Inf(-1), math.Inf(1), 1e-6
	if whole {
		margin = 1
	}
	if s.Minimum != nil {
		low = *s.Minimum
	} else if s.ExclusiveMinimum != nil {
		low = *s.ExclusiveMinimum + margin
	}
	if s.Maximum != nil {
		high = *s.Maximum
	} else if s.ExclusiveMaximum != nil {
		high = *s.ExclusiveMaximum - margin
	}
	const reach = 1000 // a wider range, such as a whole int32, is not meant to be played
	n := pick(g.rand, []float64{-1, 0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 10, 100})
	if high-low <= reach {
		n = low + (g.rand.Float64()*1.2-0.1)*(high-low)
	} else if low > 0 {
		n += low
	} else if high < 0 {
		n = high - n
	}
	if s.MultipleOf != nil && *s.MultipleOf > 0 {
		n = math.Round(n / *s.MultipleOf) * *s.MultipleOf
	}
	if whole {
		n, low, high = math.Round(n), math.Ceil(low), math.Floor(high)
	}
	if n = min(max(n, low), high); n == 0 {
		return 0 // and not -0
	}
	return n
}

func (g *generator) text(s *jsonschema.Schema) string {
	from := plainTexts
	if len(g.seen) > 0 && g.rand.IntN(2) == 0 {
		from = g.seen
	}
	letters := []rune(pick(g.rand, from))
	length := fitLength(len(letters), s.MinLength, s.MaxLength)
	return string(letters[:min(length, len(letters))]) + strings.Repeat("a", max(length-len(letters), 0))
}

func fitLength(n int, least, most *int) int {
	if least != nil {
		n = max(n, *least)
	}
	if most != nil {
		n = min(n, *most)
	}
	return min(max(n, 0), maxLength)
}
