package interop_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// absent stands for the value of a member that a reply doesn't have.
const absent = "-"

// A difference is a place where two replies disagree, with each one's value as JSON.
type difference struct{ path, openenv, gymd string }

func (d difference) String() string { return d.path + " | " + d.openenv + " | " + d.gymd }

// covers reports whether actual fits d, in whose fields * stands for any text.
func (d difference) covers(actual difference) bool {
	return fits(d.path, actual.path) && fits(d.openenv, actual.openenv) && fits(d.gymd, actual.gymd)
}

func fits(pattern, text string) bool {
	if text == absent {
		return pattern == absent
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

// compareReplies returns the differences of two replies. For a refusal and a success,
// which share no members, it returns only the one that says so.
func compareReplies(openenv, gymd any) []difference {
	found := compare("", openenv, gymd)
	if i := slices.IndexFunc(found, func(d difference) bool { return d.path == "status" || d.path == "type" }); i >= 0 {
		return found[i : i+1]
	}
	return found
}

// compare returns the deepest places where two decoded JSON values disagree.
func compare(path string, openenv, gymd any) []difference {
	left, right := members(openenv), members(gymd)
	if left == nil || right == nil || fmt.Sprintf("%T", openenv) != fmt.Sprintf("%T", gymd) {
		if d := (difference{path, encode(openenv), encode(gymd)}); d.openenv != d.gymd {
			return []difference{d}
		}
		return nil
	}
	both := maps.Clone(left)
	maps.Copy(both, right)
	var found []difference
	for _, name := range slices.Sorted(maps.Keys(both)) {
		inner := strings.TrimPrefix(path+"."+name, ".")
		l, inLeft := left[name]
		r, inRight := right[name]
		switch {
		case !inLeft:
			found = append(found, difference{inner, absent, encode(r)})
		case !inRight:
			found = append(found, difference{inner, encode(l), absent})
		default:
			found = append(found, compare(inner, l, r)...)
		}
	}
	return found
}

// members returns an object, or an array keyed by index, and nil for any other value.
func members(value any) map[string]any {
	if array, ok := value.([]any); ok {
		object := map[string]any{}
		for i, item := range array {
			object[strconv.Itoa(i)] = item
		}
		return object
	}
	object, _ := value.(map[string]any)
	return object
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // the value was decoded from JSON
	}
	return string(data)
}

func TestCompareTellsApartWhatClientsDo(t *testing.T) {
	decode := func(text string) any { return new(caller).decode([]byte(text)) }
	assert.Equal(t, []difference{
		{"a", "null", absent},
		{"b", "[]", "{}"},
		{"c.1", absent, "2"},
		{"d.e", `"1"`, "1"},
	}, compare("",
		decode(`{"a":null, "b":[], "c":[1],   "d":{"e":"1"}, "same":0.0}`),
		decode(`{          "b":{}, "c":[1,2], "d":{"e":1},   "same":0}`),
	))
}

func TestAWildcardDoesNotCoverAnAbsentMember(t *testing.T) {
	anyValues := difference{"a.*", "*", "*"}
	assert.True(t, anyValues.covers(difference{"a.b", "1", "2"}))
	assert.False(t, anyValues.covers(difference{"a.b", "1", absent}))
	assert.False(t, anyValues.covers(difference{"ab", "1", "2"}))
}
