package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/engine"
)

// workers is the number of gradings at once. On two cores it is human-eval's default.
var workers = 2 * runtime.NumCPU()

// slowTask is the one whose solution runs for seconds, which would measure Python and not its grader.
const slowTask = 123

// readSamples returns each task's own solution, and the same with every result replaced by None.
func readSamples(path string) (right, wrong []sample, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	for i, line := range slices.Collect(bytes.Lines(text)) {
		var row struct {
			ID        int `json:"task_id"`
			Code      string
			Setup     string   `json:"test_setup_code"`
			Tests     []string `json:"test_list"`
			Challenge []string `json:"challenge_test_list"`
		}
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, nil, err
		}
		if row.ID != slowTask {
			tests := strings.Join(slices.Concat([]string{row.Setup}, row.Tests, row.Challenge), "\n")
			right = append(right, sample{i, row.Code, tests})
			wrong = append(wrong, sample{i, strings.ReplaceAll(row.Code, "return ", "return None and "), tests})
		}
	}
	return right, wrong, nil
}

// gradeWithGymd counts a reset and a step for each sample. Its CPU time includes starting the sandbox.
func gradeWithGymd(kind *envcore.Kind, samples []sample) (round, error) {
	before := cpuTime()
	box, err := sandbox.New(sandbox.Config{})
	if err != nil {
		return round{}, err
	}
	r, errs := round{Passed: make([]bool, len(samples))}, make([]error, workers)
	var taken atomic.Int64
	var wg sync.WaitGroup
	start := time.Now()
	for w := range errs {
		wg.Go(func() {
			s := engine.NewSession(kind, engine.Options{Executor: box})
			defer s.Close()
			for i := int(taken.Add(1)) - 1; i < len(samples) && errs[w] == nil; i = int(taken.Add(1)) - 1 {
				r.Passed[i], errs[w] = submit(s, samples[i])
			}
		})
	}
	wg.Wait()
	r.Wall = time.Since(start)
	errs = append(errs, box.Close()) // the kernel counts its processes' time once it has ended
	r.CPU = cpuTime() - before
	return r, errors.Join(errs...)
}

func submit(s *engine.Session, one sample) (passed bool, _ error) {
	if _, err := s.Do(context.Background(), engine.Request{Op: engine.OpReset, Data: fmt.Appendf(nil, `{"task_index":%d}`, one.Index)}); err != nil {
		return false, err
	}
	action, _ := envcore.CallToolAction{ToolName: "submit", Arguments: map[string]string{"code": one.Code}}.MarshalJSON() // only strings
	out, err := s.Do(context.Background(), engine.Request{Op: engine.OpStep, Data: action})
	return err == nil && out.Reward == 1, err
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // the arguments are valid
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

//go:embed human_eval_runner.py
var humanEvalRunner string
