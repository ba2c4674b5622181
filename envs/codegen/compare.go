package codegen

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// How far a number may be from the expected one, as a share of that.
const (
	printedTolerance  = 1e-6 // or as a distance: what contests usually allow
	returnedTolerance = 1e-9 // only what another order of operations changes
)

// sameOutput compares the words of each line that has any.
// In a task that expects decimals, numbers need only be close.
func sameOutput(got, want string, hasDecimals bool) bool {
	return got == want || slices.EqualFunc(filledLines(got), filledLines(want), func(got, want string) bool {
		return got == want || slices.EqualFunc(strings.Fields(got), strings.Fields(want), func(got, want string) bool {
			return got == want || hasDecimals && closeNumbers(got, want, printedTolerance, printedTolerance)
		})
	})
}

func filledLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func hasDecimal(text string) bool {
	for word := range strings.FieldsSeq(text) {
		if strings.Contains(strings.TrimSuffix(word, "."), ".") {
			if _, isNumber := parseNumber(word); isNumber {
				return true
			}
		}
	}
	return false
}

// closeNumbers is false for two integers, which must be the same to the last digit.
func closeNumbers(gotText, wantText string, relative, absolute float64) bool {
	got, gotNumber := parseNumber(gotText)
	want, wantNumber := parseNumber(wantText)
	return gotNumber && wantNumber && strings.ContainsAny(gotText+wantText, ".eE") &&
		math.Abs(got-want) <= max(relative*math.Abs(want), absolute)
}

// parseNumber takes only finite numbers in decimal notation.
func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && strings.Trim(text, "0123456789+-.eE") == ""
}

// sameValue compares decoded JSON. As in Python, true equals 1.
func sameValue(got, want any) bool {
	switch want := boolAsNumber(want).(type) {
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, sameValue)
	case map[string]any:
		got, ok := got.(map[string]any)
		return ok && maps.EqualFunc(got, want, sameValue)
	case json.Number:
		got, ok := boolAsNumber(got).(json.Number)
		if !strings.ContainsAny(string(want), ".eE") { // an integer has no rounding to allow for
			return ok && (got == want || sameLiteral(string(got), string(want)))
		}
		return ok && (got == want || closeNumbers(string(got), string(want), returnedTolerance, 0))
	default:
		return got == want
	}
}

func boolAsNumber(value any) any {
	switch value {
	case true:
		return json.Number("1")
	case false:
		return json.Number("0")
	}
	return value
}
