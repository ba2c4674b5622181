package envfile

import (
	"context"
	"errors"

	"github.com/gymd-dev/gymd/envcore/mount"
)

// ErrNoApprover is what [LoadAsking] returns if a server needs approval and the options have no Approver.
var ErrNoApprover = errors.New("there is nobody to approve calls")

// LoadAsking is [Load] for a person's own agent: a server that says nothing of approval needs it for every call.
func LoadAsking(ctx context.Context, path string, opts Options) (*Env, error) {
	f, err := read(path)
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
	return f.start(ctx, opts)
}
