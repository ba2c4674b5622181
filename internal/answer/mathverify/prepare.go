package mathverify

import (
	"errors"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
)

// A Rubric is an [envcore.Rubric] that may call [Equal].
type Rubric interface {
	// NeedsMathVerify reports whether the task's reference is symbolic.
	NeedsMathVerify(envcore.Task) bool
}

// Prepare starts the grader if the kind may use it, and logs what will grade its answers. It waits
// for the start only if one of the kind's references is symbolic, and then the error says what is missing.
func (g *Grader) Prepare(kind *envcore.Kind) error {
	spec := kind.Spec()
	rubric, ok := spec.Rubric.(Rubric)
	if !ok {
		return nil
	}
	located := make(chan error, 1)
	go func() { located <- g.locate() }()
	task := firstSymbolic(rubric, spec.Tasks)
	err := <-located
	if err == nil && task != "" {
		_, err = g.start()
	}
	switch {
	case err != nil && task != "":
		return fmt.Errorf("%s: %s needs a symbolic grader: %w", spec.Name, task, err)
	case errors.Is(err, ErrMissing):
		g.log.Info(numbersOnly, "env", spec.Name, "why", err)
		return nil
	case err == nil:
		g.log.Info("symbolic answers are graded by math-verify", "env", spec.Name, "version", g.found.Version, "python", g.found.Python)
		go g.start() //nolint:errcheck // the first answer that needs it gets the error
	}
	return err
}

const numbersOnly = "only numbers and choices are graded, and a symbolic answer earns 0"

// firstSymbolic describes the first task that needs math-verify, or returns "".
func firstSymbolic(rubric Rubric, tasks *envcore.TaskSpec) string {
	if tasks == nil {
		return ""
	}
	for _, split := range tasks.Splits {
		for i := range split.Len {
			if task := split.Task(i); rubric.NeedsMathVerify(task) {
				return fmt.Sprintf("the answer %#.80q (task %d of %s)", task.Answer, i, split.Name)
			}
		}
	}
	return ""
}

// Require is for a task that is not among the kind's own. The error says what grading it lacks.
func (g *Grader) Require(kind *envcore.Kind, task envcore.Task) error {
	if rubric, ok := kind.Spec().Rubric.(Rubric); ok && rubric.NeedsMathVerify(task) {
		if _, err := g.start(); err != nil {
			return fmt.Errorf("the answer %#.80q needs a symbolic grader: %w", task.Answer, err)
		}
	}
	return nil
}
