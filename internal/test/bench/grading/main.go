// Command grading measures how fast the math environment grades MATH-500's solutions and Qwen2.5-Math's
// completions, beside math-verify alone on the last box, and prints a Markdown table.
// GYMD_PYTHON names an interpreter with math-verify, and GYMD_DATASETS the folder of the data.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

//go:embed plain.py
var plainSource string

func main() { rig.Main(run) }

func run(ctx context.Context) error {
	python, folder := os.Getenv("GYMD_PYTHON"), os.Getenv("GYMD_DATASETS")
	if python == "" || folder == "" {
		fmt.Println("Grading is not measured without GYMD_PYTHON and GYMD_DATASETS.")
		return nil
	}
	rows, err := readRows(folder)
	if err != nil {
		return err
	}
	fmt.Println("| | gymd | math-verify alone | rate, gymd ÷ alone |\n| --- | --- | --- | --- |")
	for _, r := range rows {
		ours, ourErr := gradeInGymd(python, r.submissions)
		plain, plainErr := rig.Call[tally](ctx, r.submissions, python, "-c", plainSource)
		if err := errors.Join(ourErr, plainErr); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		n := len(r.submissions)
		fmt.Printf("| %s (%d) | %s | %s | **%.2f×** |\n", r.name, n, ours.cell(n), plain.cell(n), plain.Seconds/ours.Seconds)
	}
	return nil
}

// A tally is the wall time of grading one submission after another, and how many grades agreed with their labels.
type tally struct {
	Seconds float64
	Agreed  int
}

func (t tally) cell(n int) string {
	return fmt.Sprintf("%.0f/s, %d agree", float64(n)/t.Seconds, t.Agreed)
}

// gradeInGymd times a reset and a step for each submission. Like plain.py, it starts a new Python and doesn't time that.
func gradeInGymd(python string, submissions []submission) (t tally, _ error) {
	grader := mathverify.New(sandbox.Config{Python: python}, slog.New(slog.DiscardHandler))
	defer grader.Close()
	if _, _, err := grader.Equal(context.Background(), "(x+1)^2", "x^2+2x+1"); err != nil {
		return t, err
	}
	session := engine.NewSession(math.Kind, engine.Options{Grader: grader})
	defer session.Close()
	start := time.Now()
	for _, s := range submissions {
		reward, err := play(session, s)
		if err != nil {
			return t, err
		} else if (reward == 1) == s.Right {
			t.Agreed++
		}
	}
	t.Seconds = time.Since(start).Seconds()
	return t, nil
}

func play(session *engine.Session, s submission) (reward float64, _ error) {
	ctx := context.Background()
	options := map[string]any{"task": map[string]string{"question": "?", "answer": s.Reference}}
	if _, err := inproc.Observe[envcore.Empty](ctx, session, engine.OpReset, options); err != nil {
		return 0, err
	}
	arguments, _ := json.Marshal(map[string]string{"answer": s.Text}) // only strings
	out, err := session.Do(ctx, engine.Request{Op: engine.OpCallTool, Tool: "submit", Data: arguments})
	return out.Reward, err
}
