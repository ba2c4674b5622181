package schema

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gymd-dev/gymd/internal/jsonx"
)

// A flat is the fast path for decoding a struct. Most actions and arguments set only strings, integers and booleans,
// with no conversion needed. Those are read in one pass, where converting and then decoding takes two.
type flat []flatField

type flatField struct {
	name        string
	index       []int
	scalar      bool
	required    bool
	least, most int64 // of an integer
}

// applyBounds makes read apply the validate tags, if they only bound integers, and reports whether it has.
// Most games' moves have such tags, and the validator takes a tenth of their step.
func (fields flat) applyBounds(t reflect.Type) bool {
	for _, f := range reflect.VisibleFields(t) {
		tag := f.Tag.Get("validate")
		bounds := integerBounds.FindStringSubmatch(tag)
		i := slices.IndexFunc(fields, func(field flatField) bool { return slices.Equal(field.index, f.Index) })
		if bounds != nil && i >= 0 && fields[i].required && reflect.Zero(f.Type).CanInt() {
			fields[i].least, _ = strconv.ParseInt(bounds[1], 10, 64)
			fields[i].most, _ = strconv.ParseInt(bounds[2], 10, 64)
		} else if tag != "" || (!isInlined(f) && hasRules(f.Type)) {
			return false
		}
	}
	return true
}

var integerBounds = regexp.MustCompile(`^min=(0|-?[1-9]\d{0,17}),max=(0|-?[1-9]\d{0,17})$`)

// flatFieldsOf returns nil if t is not a struct, or embeds anything but a struct whose fields are members of its own.
func flatFieldsOf(t reflect.Type, required []string) flat {
	if t.Kind() != reflect.Struct || customSchema(t) != nil || len(jsonFields(t)) > 64 {
		return nil
	}
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous && (!isInlined(f) || f.Type.Kind() == reflect.Pointer) {
			return nil
		}
	}
	fields := flat{}
	for _, f := range jsonFields(t) {
		if slices.ContainsFunc(fields, func(other flatField) bool { return other.name == jsonName(f) }) {
			return nil
		}
		scalar := slices.Contains(flatTypes, f.Type)
		fields = append(fields, flatField{jsonName(f), f.Index, scalar, slices.Contains(required, jsonName(f)), math.MinInt64, math.MaxInt64})
	}
	return fields
}

var flatTypes = []reflect.Type{reflect.TypeFor[string](), reflect.TypeFor[int](), reflect.TypeFor[int64](), reflect.TypeFor[bool]()}

// read reports whether data fitted. If not, it may have set some fields, and the caller must decode it the general way.
func (fields flat) read(data jsonx.Value, into reflect.Value, skip func(name string) bool) bool {
	var seen uint64
	var unknown []string
	fits := true
	err := data.Members(func(name []byte, value jsonx.Value) {
		if i := slices.IndexFunc(fields, func(f flatField) bool { return f.name == string(name) }); i >= 0 {
			seen |= 1 << i
			fits = fits && fields[i].scalar && fields[i].set(into.FieldByIndex(fields[i].index), value.Text)
		} else if fits = fits && skip != nil; fits {
			unknown = append(unknown, string(name))
		}
	})
	for i, f := range fields {
		fits = fits && (!f.required || seen&(1<<i) != 0)
	}
	return err == nil && fits && !slices.ContainsFunc(unknown, func(name string) bool { return !skip(name) })
}

func (f *flatField) set(field reflect.Value, value []byte) bool {
	switch kind := jsonx.Kind(value); {
	case field.Kind() == reflect.String && kind == '"' && utf8.Valid(value):
		field.SetString(string(jsonx.Unquote(value)))
	case field.Kind() == reflect.Bool && (kind == 't' || kind == 'f'):
		field.SetBool(kind == 't')
	case field.CanInt():
		n, err := strconv.ParseInt(string(value), 10, field.Type().Bits())
		if err != nil || n < f.least || n > f.most {
			return false
		}
		field.SetInt(n)
	default:
		return false
	}
	return true
}
