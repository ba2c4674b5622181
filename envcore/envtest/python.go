package envtest

import (
	"sync"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/answer/mathverify"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
)

// prepared spares each test a pass over all of its kind's tasks.
var prepared sync.Map

// startPython starts what the kind needs of Python. All tests share the grader, so stop leaves it running.
func (s settings) startPython(kind *envcore.Kind) (_ inproc.Python, stop func(), _ error) {
	grader := mathverify.Shared(s.python)
	key := [2]any{kind, grader}
	if _, done := prepared.Load(key); !done {
		if err := grader.Prepare(kind); err != nil {
			return inproc.Python{}, nil, err
		}
		prepared.Store(key, nil)
	}
	executor, stop, err := inproc.Executor(s.executor, sandbox.Config{Python: s.python}, s.CodeMode || kind.Spec().RunsCode)
	return inproc.Python{Executor: executor, Grader: grader}, stop, err
}
