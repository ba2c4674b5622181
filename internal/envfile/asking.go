package envfile

import (
	"context"
	"errors"
	"os"

	"github.com/gymd-dev/gymd/envcore/mount"
)

// ErrNoApprover is what [LoadAsking] returns if a server needs approval and the options have no Approver.
var ErrNoApprover = errors.New("there is nobody to approve calls")

// LoadAsking is [Load] for a person's own agent: a server that says nothing of approval needs it for every call.
func LoadAsking(ctx context.Context, path string, opts Options) (*Env, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := parse(path, data, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	for i := range f.servers {
		s := &f.servers[i]
		if !s.entry.get("require_approval").present() {
			s.RequireApproval = new(mount.Approval)
		}
		if s.RequireApproval != nil && opts.Approver == nil {
			return nil, ErrNoApprover
		}
	}
	l := &loader{file: f, Options: opts}
	kind, err := l.define(ctx)
	env := &Env{Kind: kind, closers: l.closers}
	if err != nil {
		return nil, errors.Join(err, env.Close())
	}
	return env, nil
}
