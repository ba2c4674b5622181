package schema

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A Decoder reads JSON objects from outside into one Go type. It is safe for concurrent use.
type Decoder struct {
	// Schema describes what Decode accepts. It must not be changed.
	Schema *jsonschema.Schema

	shape        *shape
	flat         flat // the fast path; nil if the type has none
	hasRules     bool
	flatHasRules bool // the fast path applies all the validate tags itself
}

var decoders sync.Map // reflect.Type to *Decoder

// DecoderFor returns the decoder for t, which must be a struct or a map.
func DecoderFor(t reflect.Type) (*Decoder, error) {
	if d, ok := decoders.Load(t); ok {
		return d.(*Decoder), nil
	}
	s, err := Infer(t)
	if err != nil {
		return nil, err
	}
	if s.Type != "object" || t.Kind() == reflect.Pointer {
		return nil, fmt.Errorf("%s must be a struct or a map, as its JSON form must be an object", t)
	}
	if err := checkRules(t); err != nil {
		return nil, err
	}
	d := &Decoder{Schema: s, shape: compile(s), flat: flatFieldsOf(t, s.Required), hasRules: hasRules(t)}
	if d.hasRules && t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s must be a struct for its validate tags to apply", t)
	}
	d.flatHasRules = d.flat != nil && d.flat.applyBounds(t)
	decoders.Store(t, d)
	return d, nil
}

// MustDecoder is DecoderFor for gymd's own message types.
func MustDecoder[T any]() *Decoder {
	d, err := DecoderFor(reflect.TypeFor[T]())
	if err != nil {
		panic(err)
	}
	return d
}

// Decode reads data into v, a pointer to the decoder's type, and returns what is
// wrong with it. Empty data and null count as {}. An unknown top-level member is a
// problem unless skip, which may be nil, returns true for it.
func (d *Decoder) Decode(data []byte, v any, skip func(name string) bool) Problems {
	return d.DecodeValue(jsonx.Value{Text: data}, v, skip)
}

var emptyObject = jsonx.Value{Text: []byte("{}"), Index: jsonx.Index{}}

// DecodeValue is Decode for data that may have an index.
func (d *Decoder) DecodeValue(value jsonx.Value, v any, skip func(name string) bool) Problems {
	if jsonx.Absent(value.Text) {
		value = emptyObject
	}
	data := value.Text
	if jsonx.Kind(data) != '{' {
		return Problems{Mistyped("object", data)}
	}
	if d.flat == nil || !d.flat.read(value, reflect.ValueOf(v).Elem(), skip) {
		c := conformer{out: make([]byte, 0, len(data))}
		if c.object(d.shape, data, skip); len(c.problems) > 0 {
			return c.problems
		}
		if err := jsonx.Unmarshal(c.out, v); err != nil {
			return Problems{unmarshalProblem(err)}
		}
	} else if d.flatHasRules {
		return nil
	}
	if d.hasRules {
		return brokenRules(v)
	}
	return nil
}

// unmarshalProblem words what a well-shaped value can still get wrong, such as its range.
func unmarshalProblem(err error) Problem {
	p := Problem{Type: "value_error", Msg: err.Error()}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return p
	}
	for token := range semantic.JSONPointer.Tokens() {
		if index, err := strconv.Atoi(token); err == nil {
			p.Loc = append(p.Loc, index)
		} else {
			p.Loc = append(p.Loc, clip(token))
		}
	}
	switch {
	case errors.Is(err, strconv.ErrRange), errors.Is(err, strconv.ErrSyntax):
		p.Msg = fmt.Sprintf("%s is out of range for %s", clip(string(semantic.JSONValue)), semantic.GoType.Kind())
	case semantic.Err != nil:
		p.Msg = fmt.Sprintf("%.200s", semantic.Err)
	}
	return p
}
