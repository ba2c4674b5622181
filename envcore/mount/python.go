package mount

import (
	"context"
	"maps"
	"path/filepath"
	"strings"

	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// startPython starts the warm parent of a Python server. What mentions [EpisodeDir] is left to its forks.
func (s *mounted) startPython(ctx context.Context) (err error) {
	config := hosted.Config{Target: s.Python, Python: s.Interpreter, Env: maps.Clone(s.Env), Logger: s.log}
	maps.DeleteFunc(config.Env, func(_, value string) bool { return strings.Contains(value, EpisodeDir) })
	if !strings.HasPrefix(s.Dir, EpisodeDir) { // a fork enters it from wherever its parent is
		if s.Dir, err = filepath.Abs(s.Dir); err != nil {
			return err
		}
	}
	if !strings.Contains(s.Dir, EpisodeDir) {
		config.Dir = s.Dir
	}
	if strings.Contains(config.Python, "/") && !filepath.IsAbs(config.Python) {
		config.Python = filepath.Join(config.Dir, config.Python)
	}
	if s.python, err = hosted.StartServer(ctx, config, s.usesEpisodeDir()); err != nil {
		return mcpconn.Config{Env: s.Env, Secrets: s.Secrets}.Redact(ctx, err)
	}
	return nil
}
