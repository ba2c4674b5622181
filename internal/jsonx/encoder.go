package jsonx

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// An Encoder gives the bytes of [Marshal] for one type, several times sooner if the type is plain: made
// of structs, slices, arrays and pointers, down to numbers, strings and booleans. It is safe for concurrent use.
type Encoder struct {
	plain appender     // nil if the type is not
	size  atomic.Int64 // of a recent result, which the next is likely to have
}

// An appender returns nil for a value that has no JSON form.
type appender func(dst []byte, v reflect.Value) []byte

// NewEncoder returns an encoder of pointers to t.
func NewEncoder(t reflect.Type) *Encoder { return &Encoder{plain: appenderFor(t, nil)} }

// Marshal encodes what v points to.
func (e *Encoder) Marshal(v any) ([]byte, error) {
	if e.plain != nil {
		room := e.size.Load()
		if data := e.plain(make([]byte, 0, room), reflect.ValueOf(v).Elem()); data != nil {
			if size := int64(len(data)); size > room || size < room/2 {
				e.size.Store(min(size+size/8, 4096))
			}
			return data, nil
		}
	}
	return Marshal(v) // which also words the error
}

// appenderFor returns nil unless t is plain. A type with methods is not, since they may encode it.
func appenderFor(t reflect.Type, within []reflect.Type) appender {
	if reflect.PointerTo(t).NumMethod() > 0 || slices.Contains(within, t) {
		return nil
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return func(dst []byte, v reflect.Value) []byte { return AppendString(dst, v.String()) }
	case t.Kind() == reflect.Bool:
		return func(dst []byte, v reflect.Value) []byte { return strconv.AppendBool(dst, v.Bool()) }
	case zero.CanInt():
		return func(dst []byte, v reflect.Value) []byte { return strconv.AppendInt(dst, v.Int(), 10) }
	case t.Kind() == reflect.Float64:
		return func(dst []byte, v reflect.Value) []byte { return appendNumber(dst, v.Float()) }
	case t.Kind() == reflect.Struct:
		return structAppender(t, append(within, t))
	case t.Kind() != reflect.Pointer && t.Kind() != reflect.Slice && t.Kind() != reflect.Array:
		return nil
	}
	elem := appenderFor(t.Elem(), append(within, t))
	if elem == nil {
		return nil
	}
	return func(dst []byte, v reflect.Value) []byte {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			return append(dst, "null"...)
		} else if v.Kind() == reflect.Pointer {
			return elem(dst, v.Elem())
		} else if floats, ok := reflect.TypeAssert[[]float64](v); ok { // most of many observations
			return appendList(dst, len(floats), func(dst []byte, i int) []byte { return appendNumber(dst, floats[i]) })
		}
		return appendList(dst, v.Len(), func(dst []byte, i int) []byte { return elem(dst, v.Index(i)) })
	}
}

func appendList(dst []byte, n int, element func(dst []byte, i int) []byte) []byte {
	dst = append(dst, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = element(dst, i); dst == nil {
			return nil
		}
	}
	return append(dst, ']')
}

func appendNumber(dst []byte, f float64) []byte {
	if digit := byte(f); digit <= 9 && math.Float64bits(float64(digit)) == math.Float64bits(f) { // the bits, to tell -0 from 0
		return append(dst, '0'+digit)
	} else if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil
	}
	return jsontext.AppendFloat(dst, f, 64)
}

var plainTag = regexp.MustCompile(`^\w+(,omitempty)?$`)

func structAppender(t reflect.Type, within []reflect.Type) appender {
	type field struct {
		name      string // quoted, with its colon
		omitEmpty bool
		append    appender
	}
	var fields []field
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, omitEmpty := strings.CutSuffix(tag, ",omitempty")
		next := field{`"` + name + `":`, omitEmpty, appenderFor(f.Type, within)}
		if !f.IsExported() || f.Anonymous || !plainTag.MatchString(tag) || next.append == nil ||
			slices.ContainsFunc(fields, func(other field) bool { return other.name == next.name }) {
			return nil
		}
		fields = append(fields, next)
	}
	return func(dst []byte, v reflect.Value) []byte {
		dst = append(dst, '{')
		for i := range fields {
			f, value := &fields[i], v.Field(i)
			if f.omitEmpty && isEmpty(value) {
				continue
			} else if dst[len(dst)-1] != '{' {
				dst = append(dst, ',')
			}
			if dst = f.append(append(dst, f.name...), value); dst == nil {
				return nil
			}
		}
		return append(dst, '}')
	}
}

// isEmpty is encoding/json's rule for omitempty.
func isEmpty(v reflect.Value) bool {
	if kind := v.Kind(); kind == reflect.Slice || kind == reflect.Array {
		return v.Len() == 0
	}
	return v.Kind() != reflect.Struct && v.IsZero()
}
