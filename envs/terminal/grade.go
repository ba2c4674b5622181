package terminal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/process/shell"
)

// A grader runs the task's tests when the episode ends, in whatever way.
type grader struct{}

func (grader) Score(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
	if !t.Done {
		return nil, nil
	}
	defer offTheClock(ctx)()
	e := episodeOf(ctx)
	v, err := e.verify(ctx, e.machine)
	if err = errors.Join(err, e.Close()); err != nil {
		return nil, err
	}
	envcore.SetMetadata(ctx, "task_name", e.task.Name)
	if v.output != "" {
		envcore.SetMetadata(ctx, "test_output", v.output)
	}
	if v.failure == nil {
		return v.score, nil
	}
	if err := e.checkUntouched(ctx); err != nil {
		return nil, err
	}
	envcore.SetMetadata(ctx, "failure", "the tests work on an untouched root, but here "+e.settings.withoutSecrets(v.failure.Error()))
	return new(envcore.Score), nil
}

// A verdict is what one run of the tests gave: a score, or else why there is none.
type verdict struct {
	score   *envcore.Score
	failure error
	output  string
}

// verify runs the tests in a new shell, so that no variable or function of the policy's reaches them.
func (e *episode) verify(ctx context.Context, machine *shell.Machine) (verdict, error) {
	res, err := machine.RunJob(ctx, shell.Job{
		Command: scriptCommand(testScript), Env: e.task.Verifier.Env, Timeout: e.task.Verifier.Timeout,
		Folders: map[string]string{testsDir: e.task.TestsDir, logsDir: ""}, Collect: []string{rewardJSON, rewardText},
	})
	if isRefusal(err) {
		return verdict{failure: fmt.Errorf("they could not start: %w", err)}, nil
	} else if err != nil {
		return verdict{}, fmt.Errorf("running the tests: %w", err)
	}
	if links := res.Planted; len(links) > 0 {
		res.Output = withNote(res.Output, fmt.Sprintf("removed before the tests, as links that could lead to their files: %.100q", links[:min(len(links), 5)]))
	}
	v := verdict{output: e.excerpt(res.Output)}
	switch res.End {
	case shell.Finished:
		v.score, v.failure = readReward(res.Files, e.settings.rewardKey)
	case shell.TimedOut: // a reward that they have written by then may not be their last word
		v.failure = fmt.Errorf("they took more than %v", e.task.Verifier.Timeout)
	default:
		v.failure = fmt.Errorf("they did not finish: %s", res.Notice)
	}
	return v, nil
}

// checkUntouched tells who is to blame for tests that gave no reward. It returns nil if that is the policy.
// An earlier answer would not do, since what the tests depend on, such as a download, may have failed since.
func (e *episode) checkUntouched(ctx context.Context) error {
	machine, err := e.task.start(ctx)
	if err != nil {
		return fmt.Errorf("starting an untouched root: %w", err)
	}
	v, err := e.verify(ctx, machine)
	if err = errors.Join(err, machine.Close()); err != nil {
		return err
	} else if v.failure != nil {
		message := fmt.Sprintf("the task %q is broken: its tests give no reward on an untouched root either: %v\n%s", e.task.Name, v.failure, v.output)
		return errors.New(e.settings.withoutSecrets(strings.TrimSpace(message)))
	}
	return nil
}

// excerpt returns the end of a script's output, for the trainer.
func (e *episode) excerpt(output string) string {
	const limit = 2000
	output = e.settings.withoutSecrets(output)
	return strings.ToValidUTF8(output[max(len(output)-limit, 0):], "")
}
