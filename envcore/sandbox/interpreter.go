package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/process"
	"github.com/gymd-dev/gymd/internal/wire"
)

// An interpreter is one episode's Python. After its process is lost, the next program gets a new one.
type interpreter struct {
	sandbox   *Sandbox
	seed      uint64
	timeLimit time.Duration // replaces the sandbox's, unless zero

	child *child
	tools []byte // what the process was last told of
}

// A violation is something that the code did, for which its process is ended.
type violation struct {
	what     string
	exitCode int
}

func (v *violation) Error() string { return v.what }

// killedCode is what a shell reports for a process that was killed.
const killedCode = 128 + int(syscall.SIGKILL)

func violationf(format string, args ...any) error {
	return &violation{fmt.Sprintf(format, args...), killedCode}
}

func failure(format string, args ...any) error {
	return wire.Fault(envcore.ReasonSandbox, format, args...)
}

// interruption returns what the end of its context means for a program, or nil for no error.
func interruption(err error) error {
	if errors.Is(err, context.Canceled) {
		return violationf("The call was cancelled.")
	} else if err != nil {
		return failure("the code was still running at its caller's deadline")
	}
	return nil
}

func (in *interpreter) Run(ctx context.Context, program envcore.Program) (res envcore.CodeResult, err error) {
	config := in.sandbox.config
	config.Timeout = cmp.Or(in.timeLimit, config.Timeout)
	r := &run{ctx: ctx, share: process.Share{Cores: cores, Memory: in.sandbox.memory}, config: config, resumeStep: driver.StopClock(ctx)}
	defer func() {
		r.share.Release()
		r.resumeStep()
	}()
	request, err := in.prepare(r, program)
	if v, ok := errors.AsType[*violation](err); ok { // it was cancelled before it began
		return envcore.CodeResult{ExitCode: v.exitCode, Error: v.what, Stderr: v.what + "\n"}, nil
	} else if err != nil {
		return res, err
	}
	p := in.child
	r.start(p)
	last, err := r.execute(request, program.Call)
	if err == nil {
		err = r.stop()
	} else {
		err = r.blameDisk(err)
	}
	res.TimeShare = float64(r.used()) / float64(config.Timeout)
	if err != nil {
		_ = p.Kill()
		defer in.Close()
	}

	if v, ok := errors.AsType[*violation](err); ok {
		last = message{ExitCode: &v.exitCode, Error: v.what + " Variables were lost."}
		last.Report, res.VariablesLost = last.Error+"\n", true
	} else if err != nil {
		return res, err
	}
	if res.Stdout, err = p.stdout.take(config.OutputBytes); err == nil {
		res.Stderr, err = p.stderr.take(config.OutputBytes)
	}
	if err != nil {
		return res, failure("the sandbox's output could not be read: %v", err)
	}
	if last.Report != "" && res.Stderr != "" && res.Stderr[len(res.Stderr)-1] != '\n' {
		res.Stderr += "\n"
	}
	res.Stderr += fmt.Sprintf("%.*s", maxReportRunes, last.Report)
	res.SyntaxError = last.SyntaxError
	res.ExitCode, res.Error, res.Result = *last.ExitCode, fmt.Sprintf("%.*s", maxReportRunes, last.Error), resultValue(last.Result)
	return res, nil
}

// maxReportRunes is above what the runner writes, and bounds what code can forge.
const maxReportRunes = 20_000

// prepare waits for the program's turn, makes sure that there is a process, and returns the request for it.
// Only a process's first program in a step waits here, or tests would wait for a core at each call of a solution.
func (in *interpreter) prepare(r *run, program envcore.Program) ([]byte, error) {
	arrived := time.Now()
	if step, ok := r.ctx.Value(driver.StepKey{}).(driver.Step); ok {
		arrived = step.Arrived()
	}
	firstInStep := in.child == nil || !in.child.stepArrived.Equal(arrived)
	if firstInStep {
		if err := r.share.Acquire(r.ctx, 0); err != nil {
			return nil, interruption(err)
		}
	}
	request := jsonx.AppendString([]byte(`{"code":`), program.Code)
	if in.child == nil {
		if err := in.fork(r.ctx); err != nil {
			return nil, fmt.Errorf("%w: %w", failure("the sandbox could not start"), err)
		}
		request = fmt.Appendf(request, `,"seed":%d`, in.seed)
	}
	if firstInStep {
		in.child.stepArrived, in.child.cpuBeforeStep = arrived, in.child.clock.latest.cpu
	}
	if program.Call != nil {
		tools, err := jsonx.Marshal(program.Functions)
		if err != nil {
			return nil, failure("the tools have no JSON form: %v", err)
		}
		if !bytes.Equal(tools, in.tools) {
			request, in.tools = append(append(request, `,"tools":`...), tools...), tools
		}
	}
	return append(request, "}\n"...), nil
}

func (in *interpreter) fork(ctx context.Context) error {
	from, err := in.sandbox.warmParent()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	in.child, err = from.spares.Take(ctx, (*child).usable)
	return err
}

// resultValue returns text as JSON: itself if it is safe to pass on, and otherwise as a string.
func resultValue(text string) []byte {
	if text == "" {
		return nil
	}
	if value := []byte(text); jsonx.Screen(value) == nil && jsonx.Valid(value) == nil {
		return value
	}
	return jsonx.AppendString(nil, text)
}

func (in *interpreter) Close() error {
	if in.child != nil {
		in.child.close()
		in.child, in.tools = nil, nil
	}
	return nil
}
