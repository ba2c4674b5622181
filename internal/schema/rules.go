package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"
	"github.com/google/jsonschema-go/jsonschema"
)

// inlinedName stands for an embedded struct in the validator's paths. JSON has no such level.
const inlinedName = "^"

var sharedValidator = sync.OnceValue(func() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	v.RegisterTagNameFunc(func(f reflect.StructField) string {
		if isInlined(f) {
			return inlinedName
		}
		return jsonName(f)
	})
	return v
})

// hasRules reports whether any field in t has a validate tag.
func hasRules(t reflect.Type) bool {
	isTagged := func(f reflect.StructField) bool { return f.Tag.Get("validate") != "" }
	return slices.ContainsFunc(appendTypes(nil, t), func(part reflect.Type) bool {
		return part.Kind() == reflect.Struct && slices.ContainsFunc(jsonFields(part), isTagged)
	})
}

// checkRules finds a misspelt validate tag now. The validator would panic on it at the first call.
func checkRules(t reflect.Type) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("bad validate tag in %s: %v", t, r)
		}
	}()
	for _, part := range appendTypes(nil, t) {
		if part.Kind() == reflect.Struct {
			_ = sharedValidator().Struct(reflect.New(part).Interface()) // only a panic matters
		}
	}
	return nil
}

// addRules copies the validate rules that JSON Schema can express into s.
func addRules(s *jsonschema.Schema, t reflect.Type, rules []string) {
	t = indirect(t)
	for i, rule := range rules {
		name, param, _ := strings.Cut(rule, "=")
		switch {
		case strings.Contains(rule, "|"): // one of several rules, none of which need hold
		case name == "keys":
			return
		case name == "dive" && s.Items != nil:
			addRules(s.Items, t.Elem(), rules[i+1:])
			return
		case name == "dive":
			if t.Kind() == reflect.Map && s.AdditionalProperties != nil {
				addRules(s.AdditionalProperties, t.Elem(), rules[i+1:])
			}
			return
		case name == "oneof":
			s.Enum = choices(param, t.Kind() == reflect.String)
		case name == "required" && s.Type == "string":
			s.MinLength = new(1)
		case name == "unique" && param == "":
			s.UniqueItems = true
		case name == "email", name == "uuid", name == "uri":
			s.Format = name
		default:
			if limit, err := strconv.ParseFloat(param, 64); err == nil {
				addBound(s, t.Kind(), name, limit)
			}
		}
	}
}

func addBound(s *jsonschema.Schema, kind reflect.Kind, rule string, limit float64) {
	var least, most **int
	switch kind {
	case reflect.String:
		least, most = &s.MinLength, &s.MaxLength
	case reflect.Slice, reflect.Array:
		least, most = &s.MinItems, &s.MaxItems
	case reflect.Map:
		least, most = &s.MinProperties, &s.MaxProperties
	default:
		addNumberBound(s, rule, limit)
		return
	}
	switch n := int(limit); rule {
	case "min", "gte":
		*least = &n
	case "max", "lte":
		*most = &n
	case "gt":
		*least = new(n + 1)
	case "lt":
		*most = new(n - 1)
	case "len":
		*least, *most = &n, &n
	}
}

func addNumberBound(s *jsonschema.Schema, rule string, limit float64) {
	switch rule {
	case "min", "gte":
		s.Minimum = &limit
	case "max", "lte":
		s.Maximum = &limit
	case "gt":
		s.ExclusiveMinimum = &limit
	case "lt":
		s.ExclusiveMaximum = &limit
	case "len", "eq":
		s.Minimum, s.Maximum = &limit, &limit
	}
}

// choices reads the parameter of oneof, where 'single quotes' keep spaces.
func choices(param string, text bool) []any {
	var values []any
	for i, part := range strings.Split(param, "'") {
		words := []string{part}
		if i%2 == 0 {
			words = strings.Fields(part)
		}
		for _, word := range words {
			if n, err := strconv.ParseInt(word, 10, 64); err == nil && !text {
				values = append(values, n)
			} else {
				values = append(values, word)
			}
		}
	}
	return values
}

// brokenRules runs the validator on a pointer to a struct.
func brokenRules(v any) Problems {
	err := sharedValidator().Struct(v)
	if err == nil {
		return nil
	}
	failures, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return Problems{{Type: "value_error", Msg: err.Error()}}
	}
	root := indirect(reflect.TypeOf(v)).Name()
	var problems Problems
	for _, f := range failures[:min(len(failures), maxProblems)] {
		problems = append(problems, Problem{
			Type: "value_error",
			Loc:  ruleLocation(strings.TrimPrefix(f.Namespace(), root)),
			Msg:  ruleMessage(f),
		})
	}
	return problems
}

// ruleLocation splits a path such as ".items[2].count".
func ruleLocation(path string) []any {
	var loc []any
	for _, part := range strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		if index, err := strconv.Atoi(part); err == nil {
			loc = append(loc, index)
		} else if part != inlinedName {
			loc = append(loc, clip(part))
		}
	}
	return loc
}

// comparisons words the rules that bound a number or a length.
var comparisons = map[string]string{
	"min": "at least", "gte": "at least", "max": "at most", "lte": "at most",
	"gt": "more than", "lt": "less than", "len": "exactly",
}

func ruleMessage(f validator.FieldError) string {
	switch comparison, kind := comparisons[f.Tag()], f.Kind(); {
	case comparison != "" && (kind == reflect.String || kind == reflect.Slice || kind == reflect.Map):
		return "must have a length of " + comparison + " " + f.Param()
	case comparison != "":
		return "must be " + comparison + " " + f.Param()
	case f.Tag() == "oneof":
		return "must be one of: " + f.Param()
	case f.Tag() == "required":
		return "must not be empty or zero"
	}
	return "must meet the rule " + strings.TrimSuffix(f.Tag()+"="+f.Param(), "=")
}
