package envfile

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/load/envfile/pyreward"
	"github.com/gymd-dev/gymd/internal/process"
)

const (
	defaultWorkers       = 4
	defaultPythonTimeout = 30 * time.Second
)

func (p *parser) readPython(o object) part {
	v := o.get("python")
	target := v.text()
	colon := strings.LastIndexByte(target, ':')
	if colon < 1 || colon == len(target)-1 {
		v.must("FILE:FUNCTION, such as reward.py:score")
		return part{}
	}
	config := pyreward.Config{
		Path:        p.resolve(target[:colon]),
		Function:    target[colon+1:],
		Interpreter: cmp.Or(p.expand(o.get("interpreter"), false), "python3"),
		Dir:         filepath.Dir(p.doc.path),
		Env:         process.Environ(p.expandEnv(o.get("env"), false)),
		Workers:     cmp.Or(o.get("workers").count(1024), defaultWorkers),
		Timeout:     cmp.Or(o.get("timeout").duration(), defaultPythonTimeout),
	}
	return p.readGrader(o, func(ctx context.Context, l *loader) (function, error) {
		config.Conceal, config.Logger = l.conceal.Replace, l.logger().With("reward", target)
		f, err := pyreward.Start(ctx, config)
		if err != nil {
			return function{}, v.errorf("%s: %w", target, err)
		}
		l.closers = append(l.closers, f.Close)
		return function{name: target, Signature: f.Signature, call: f.Call}, nil
	})
}
