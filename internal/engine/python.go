package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/wire"
)

// NewInterpreter returns an interpreter whose random module follows the episode's seed.
func (x *stepContext) NewInterpreter() (envcore.Interpreter, error) {
	executor := x.session.opts.Executor
	if executor == nil {
		err := wire.Fault(envcore.ReasonSandbox, "this session can't run code: set RunsCode in the environment's Spec")
		x.call().fail(err)
		return nil, err
	}
	// Code can read its seed back, so it gets a digest of the episode's.
	digest := sha256.Sum256(binary.LittleEndian.AppendUint64([]byte("gymd python "), x.episode.seed))
	return executor.NewInterpreter(binary.LittleEndian.Uint64(digest[:])), nil
}

// An episode has two interpreters, so that code mode can call the python tool.
const (
	pythonSession = iota
	codeModeSession
)

type interpreters [2]envcore.Interpreter

func (x *stepContext) RunPython(ctx context.Context, code string) (envcore.CodeResult, error) {
	return x.call().runIn(ctx, pythonSession, envcore.Program{Code: code})
}

func (c *call) runIn(ctx context.Context, which int, program envcore.Program) (res envcore.CodeResult, err error) {
	c.episode.ranPython = true
	nested := c.nested.inCode && which == pythonSession
	if nested && c.nested.pythonTime >= 1 { // or code could loop on it until the step's deadline, and so cause a fault
		const why = "TimeoutError: the Python that this step's code has started has used up its time."
		return envcore.CodeResult{ExitCode: 1, Error: why, Stderr: why + "\n"}, nil
	}
	slot := &c.instance.interpreters[which]
	if *slot == nil {
		if *slot, err = c.context().NewInterpreter(); err != nil {
			return res, err
		}
	}
	if res, err = (*slot).Run(ctx, program); err != nil {
		failure := asFault(err)
		c.fail(failure)
		return res, failure
	}
	if nested {
		c.nested.pythonTime += res.TimeShare
	}
	return res, nil
}

func (all *interpreters) close() {
	for i, in := range all {
		if in != nil {
			_ = in.Close() // nothing depends on it
			all[i] = nil
		}
	}
}
