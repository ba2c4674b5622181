package codegen

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

// A suite is a task's tests. An error from run is a fault.
type suite interface {
	run(ctx context.Context, solution string) (verdict, error)
}

// A verdict is how a solution did. It passed if Failure is empty.
type verdict struct {
	Passed, Total int
	Failure       string
}

// A grader gives 1 if the submission passes all the task's tests.
type grader struct{}

func (grader) Score(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
	if !t.Done {
		return nil, nil
	}
	v, err := grade(ctx, t)
	if err != nil {
		return nil, err
	}
	reward, share := 1.0, 1.0
	if v.Failure != "" {
		envcore.SetMetadata(ctx, "failure", v.Failure)
		total := max(v.Total, 1) // the share stays below 1 for a solution that failed outside any one test, such as on time
		reward, share = 0, float64(min(v.Passed, total-1))/float64(total)
	}
	return &envcore.Score{Value: reward, Parts: map[string]float64{"tests_passed": reward, "share_passed": share}}, nil
}

func grade(ctx context.Context, t *envcore.Transcript) (verdict, error) {
	submission, ok := rubric.Argument("submit", "code")(t)
	if !ok {
		return verdict{Failure: "nothing was submitted"}, nil
	}
	p, err := readProblem(t.Task)
	if err != nil {
		return verdict{}, fmt.Errorf("the task is broken: %w", err)
	}
	v, err := p.tests.run(ctx, submission)
	if err == nil && v.Failure == "" {
		if submission == p.reference { // as in an audit, whose empty answer comes next
			rememberSound(t.Task)
		}
		return v, nil
	}
	if err == nil && p.referenceMustPass {
		err = checkReference(ctx, t.Task, p)
	}
	return v, cmp.Or(ctx.Err(), err) // the sandbox reports a cancellation as the code's own failure
}

// checkReference finds a broken task. How tests fail doesn't say who is to blame: a wrong answer
// can make sound tests raise anything, or hang. So a failure earns 0 only if the task's own solution passes.
func checkReference(ctx context.Context, task envcore.Task, p problem) error {
	if _, known := soundTasks.Load(digestOf(task)); known {
		return nil
	}
	v, err := p.tests.run(ctx, p.reference)
	if err != nil {
		return err
	}
	if v.Failure != "" {
		return fmt.Errorf("the task is broken: its own solution does not pass: %s", v.Failure)
	}
	rememberSound(task)
	return nil
}

func digestOf(task envcore.Task) [sha256.Size]byte {
	text, _ := json.Marshal(task) // only strings
	return sha256.Sum256(text)
}

// soundTasks has the digests of those whose own solution has passed, so that a group of wrong rollouts needn't each run it.
var (
	soundTasks sync.Map
	soundCount atomic.Int64
)

const maxSoundTasks = 1 << 17

// rememberSound forgets all the tasks once it has too many.
func rememberSound(task envcore.Task) {
	if _, known := soundTasks.LoadOrStore(digestOf(task), true); !known && soundCount.Add(1)%maxSoundTasks == 0 {
		soundTasks.Clear()
	}
}
