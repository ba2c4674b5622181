package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
)

type submission struct {
	Reference string `json:"reference"`
	Text      string `json:"text"`
	Right     bool   `json:"right"`
}

type row struct {
	name        string
	submissions []submission
}

func readRows(folder string) ([]row, error) {
	var all []submission
	for _, name := range []string{"math500/test.jsonl", "qwen-math/completions.jsonl"} {
		submissions, err := readSubmissions(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		all = append(all, submissions...)
	}
	var numbers, symbols, mismatched []submission
	for _, s := range all {
		if math.Kind.Spec().Rubric.(mathverify.Rubric).NeedsMathVerify(envcore.Task{Answer: s.Reference}) {
			symbols = append(symbols, s)
		} else {
			numbers = append(numbers, s)
		}
	}
	// Most right answers are spelt as their reference is, which needs no algebra. These all need it.
	right := slices.DeleteFunc(slices.Clone(symbols), func(s submission) bool { return !s.Right })
	right = slices.CompactFunc(right, func(a, b submission) bool { return a.Reference == b.Reference })
	for i, s := range right {
		for _, other := range right[i+1 : min(i+6, len(right))] {
			if other.Reference != s.Reference {
				mismatched = append(mismatched, submission{Reference: s.Reference, Text: other.Text})
			}
		}
	}
	return []row{
		{"all solutions and completions", all}, {"those whose reference is a number", numbers},
		{"those whose reference is symbolic", symbols}, {"symbolic solutions to other problems", mismatched},
	}, nil
}

func readSubmissions(path string) (submissions []submission, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var line struct {
			Answer, Solution string
			Completions      []string
			Correct          []bool
		}
		if err := lines.Decode(&line); err != nil {
			return nil, err
		}
		if line.Solution != "" {
			submissions = append(submissions, submission{line.Answer, line.Solution, true})
		}
		for i, text := range line.Completions {
			submissions = append(submissions, submission{line.Answer, text, line.Correct[i]})
		}
	}
	return submissions, nil
}
