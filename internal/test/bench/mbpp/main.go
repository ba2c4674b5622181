// Command mbpp grades MBPP's solutions with codegen and with the runner of the human-eval package,
// and prints a Markdown table. It needs GYMD_DATASETS, and GYMD_PYTHON with that package.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/gymd-dev/gymd/envs/codegen"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

// A sample is one submission, with its task's tests as plain Python.
type sample struct {
	Index int    `json:"task_id"`
	Code  string `json:"completion"`
	Tests string `json:"test"`
}

// A round is what grading all the samples once took.
type round struct {
	Passed    []bool
	Wall, CPU time.Duration
}

func main() {
	rounds := flag.Int("rounds", 5, "how many turns each grader takes")
	rig.Main(func(ctx context.Context) error { return run(ctx, max(*rounds, 1)) })
}

func run(ctx context.Context, rounds int) error {
	data, python := os.Getenv("GYMD_DATASETS"), os.Getenv("GYMD_PYTHON")
	if data == "" || python == "" {
		return errors.New("set GYMD_DATASETS to a folder that holds mbpp/mbpp.jsonl, and GYMD_PYTHON to a Python that has human-eval")
	}
	path := filepath.Join(data, "mbpp", "mbpp.jsonl")
	splits, err := taskfile.Load(codegen.Kind.Spec().Tasks, taskfile.Options{Logger: slog.New(slog.DiscardHandler)}, taskfile.File{Path: path})
	if err != nil {
		return err
	}
	kind, err := codegen.Kind.WithSplits(splits...)
	if err != nil {
		return err
	}
	right, wrong, err := readSamples(path)
	if err != nil {
		return err
	}
	fmt.Println("| Submissions | gymd | human-eval | Rate | CPU |\n| --- | --- | --- | --- | --- |")
	for _, row := range []struct {
		name    string
		samples []sample
		rounds  int
	}{
		// This goes first, so that gymd has not yet seen any task's own solution pass, and must run it.
		{"wrong, each the first for its task", wrong, 1},
		{"wrong, after that", wrong, rounds},
		{"right", right, rounds},
	} {
		var ours, theirs []round
		for range row.rounds {
			a, ourErr := gradeWithGymd(kind, row.samples)
			b, theirErr := rig.Call[round](ctx, row.samples, python, "-c", humanEvalRunner, strconv.Itoa(workers))
			if err := errors.Join(ourErr, theirErr); err != nil {
				return err
			}
			if !slices.Equal(a.Passed, b.Passed) {
				return errors.New("the graders disagree")
			}
			ours, theirs = append(ours, a), append(theirs, b)
		}
		printRow(row.name, len(row.samples), median(ours), median(theirs))
	}
	return nil
}

func median(rounds []round) round {
	slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(a.Wall, b.Wall) })
	return rounds[len(rounds)/2]
}

func printRow(name string, samples int, ours, theirs round) {
	cell := func(r round) string {
		return fmt.Sprintf("%.0f/s, %.1f ms of CPU", float64(samples)/r.Wall.Seconds(), 1000*r.CPU.Seconds()/float64(samples))
	}
	fmt.Printf("| %d %s | %s | %s | **%.1f×** | %.1f× less |\n", samples, name, cell(ours), cell(theirs),
		theirs.Wall.Seconds()/ours.Wall.Seconds(), theirs.CPU.Seconds()/ours.CPU.Seconds())
}
