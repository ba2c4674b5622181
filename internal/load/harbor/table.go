package harbor

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A table is a section of task.toml. Its methods give the zero value for a key that is absent
// or wrong, and keep the first mistake in the whole file in err.
type table struct {
	prefix string // such as "environment."
	values map[string]any
	err    *error
}

func (t table) fail(key, format string, args ...any) {
	if *t.err == nil {
		*t.err = fmt.Errorf("%s%s %s", t.prefix, key, fmt.Sprintf(format, args...))
	}
}

func (t table) has(key string) bool { return t.values[key] != nil }

func get[T any](t table, key, kind string) T {
	value, ok := t.values[key].(T)
	if !ok && t.has(key) {
		t.fail(key, "must be %s", kind)
	}
	return value
}

func (t table) table(key string) table {
	return table{t.prefix + key + ".", get[map[string]any](t, key, "a table"), t.err}
}

func (t table) list(key string) []any { return get[[]any](t, key, "a list") }

func (t table) flag(key string) bool { return get[bool](t, key, "true or false") }

func (t table) text(key string) string {
	text := get[string](t, key, "text in quotes")
	if strings.ContainsRune(text, 0) {
		t.fail(key, "has a NUL character")
	}
	return text
}

func (t table) choice(key string, choices ...string) string {
	choice := strings.ToLower(t.text(key))
	if t.has(key) && !slices.Contains(choices, choice) {
		t.fail(key, "must be one of %q", choices)
	}
	return choice
}

func (t table) user(key string) string {
	if uid, ok := t.values[key].(int64); ok {
		return strconv.FormatInt(uid, 10)
	}
	return t.text(key)
}

// maxNumber keeps seconds and megabytes from overflowing as nanoseconds and bytes.
const maxNumber = 1e9

func parseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > maxNumber {
		return 0, false
	}
	return n, true
}

// number also takes a number in quotes, as Harbor does.
func (t table) number(key string) float64 {
	n, ok := parseNumber(fmt.Sprint(t.values[key]))
	if !ok && t.has(key) {
		t.fail(key, "must be a number from 0 to %.0f", maxNumber)
	}
	return n
}

func (t table) seconds(key string) time.Duration {
	duration := time.Duration(t.number(key) * float64(time.Second))
	if duration == 0 && t.has(key) {
		t.fail(key, "must be more than 0")
	}
	return duration
}

// size gives the bytes of key_mb, or of the older key, which holds text such as "2G".
func (t table) size(key string) int64 {
	megabytes := int64(t.number(key + "_mb"))
	text, ok := t.values[key].(string) // Harbor ignores any other type
	if !ok {
		return megabytes << 20
	}
	text = strings.ToUpper(strings.TrimSpace(text))
	last := max(len(text)-1, 0)
	n, ok := parseNumber(text[:last])
	unit := map[string]float64{"G": 1024, "M": 1, "K": 1.0 / 1024}[text[last:]]
	older := int64(n * unit)
	if !ok || unit == 0 {
		t.fail(key, `must be a size such as "2G" or "512M"`)
	} else if t.has(key+"_mb") && older != megabytes {
		t.fail(key, "disagrees with %s_mb", key)
	}
	return older << 20
}
