package envfile

import (
	"context"
	"errors"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/hosted"
)

// openHosted opens a Python environment that the command line names.
func openHosted(ctx context.Context, target string, opts Options) (*Env, error) {
	config := hosted.Config{Target: target, Logger: opts.logger()}
	if opts.Python != nil {
		config.Python = *opts.Python
	}
	host, err := hosted.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	kind, err := host.Define(envcore.Spec{})
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	return &Env{Kind: kind, closers: []func() error{host.Close}}, nil
}
