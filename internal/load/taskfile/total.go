package taskfile

import (
	"math"
	"strconv"
	"strings"
)

// An answerSum adds up a file's answers, to know a sheet's closing row such as "Total,42" in any language.
type answerSum struct {
	sum   float64
	terms int // that are not 0

	last    parsedRow
	isTotal bool // last's answer is the sum of several above it, and its prompt has no number of its own
}

func (s *answerSum) add(d parsedRow) {
	n, _ := strconv.ParseFloat(strings.ReplaceAll(d.Answer, ",", ""), 64) // text counts as 0, as it does in a sheet
	s.last, s.isTotal = d, s.terms > 1 && math.Abs(n-s.sum) < 1e-9*math.Abs(n) && !strings.ContainsAny(d.Prompt, "0123456789")
	if n != 0 {
		s.sum, s.terms = s.sum+n, s.terms+1
	}
}
