package hosted

import (
	"context"

	"github.com/gymd-dev/gymd/internal/driver"
)

var _ driver.Renderer = (*session)(nil)

// Render implements [driver.Renderer].
func (s *session) Render(ctx context.Context) ([]byte, error) {
	r, err := s.ask(ctx, "render", nil)
	return r.Frame, err
}
