package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gymd-dev/gymd/envs"
	"github.com/gymd-dev/gymd/internal/load/envfile"
)

// isURL reports whether an argument ENV|FILE.yaml|URL is the last of those.
func isURL(arg string) bool { return strings.Contains(arg, ":") && !envfile.IsPath(arg) }

// openLocal opens such an argument that is no URL.
func openLocal(ctx context.Context, arg string, opts envfile.Options) (*envfile.Env, error) {
	env, err := envfile.Open(ctx, arg, envs.All(), opts)
	if errors.Is(err, envfile.ErrUnknown) {
		return nil, fmt.Errorf("%w, or a URL", err)
	}
	return env, err
}
