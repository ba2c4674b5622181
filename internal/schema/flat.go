package schema

import (
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A flat type is a struct of only strings, integers and booleans, as most actions and arguments are.
// Input that fits it exactly is read in one pass, where converting and then decoding takes two.
type flat []flatField

type flatField struct {
	name     string
	index    int
	required bool
}

// flatten returns nil if t is not flat.
func flatten(t reflect.Type, required []string) flat {
	if t.Kind() != reflect.Struct || customSchema(t) != nil || t.NumField() > 64 {
		return nil
	}
	fields := flat{}
	for _, f := range jsonFields(t) {
		if len(f.Index) > 1 || !slices.Contains(flatTypes, f.Type) {
			return nil
		}
		fields = append(fields, flatField{jsonName(f), f.Index[0], slices.Contains(required, jsonName(f))})
	}
	return fields
}

var flatTypes = []reflect.Type{reflect.TypeFor[string](), reflect.TypeFor[int](), reflect.TypeFor[int64](), reflect.TypeFor[bool]()}

// read reports whether data fitted. If not, it may have set some fields, and the general way must follow.
func (fields flat) read(data []byte, into reflect.Value, skip func(name string) bool) bool {
	var seen uint64
	var unknown []string
	fits := true
	err := jsonx.Members(data, func(name, value []byte) {
		if i := slices.IndexFunc(fields, func(f flatField) bool { return f.name == string(name) }); i >= 0 {
			seen |= 1 << i
			fits = fits && set(into.Field(fields[i].index), value)
		} else if fits = fits && skip != nil; fits {
			unknown = append(unknown, string(name))
		}
	})
	for i, f := range fields {
		fits = fits && (!f.required || seen&(1<<i) != 0)
	}
	return err == nil && fits && !slices.ContainsFunc(unknown, func(name string) bool { return !skip(name) })
}

func set(field reflect.Value, value []byte) bool {
	switch kind := jsonx.Kind(value); {
	case field.Kind() == reflect.String && kind == '"' && utf8.Valid(value):
		field.SetString(string(jsonx.Unquote(value)))
	case field.Kind() == reflect.Bool && (kind == 't' || kind == 'f'):
		field.SetBool(kind == 't')
	case field.CanInt():
		n, err := strconv.ParseInt(string(value), 10, field.Type().Bits())
		if err != nil {
			return false
		}
		field.SetInt(n)
	default:
		return false
	}
	return true
}
