package driver

// Hidden is embedded, under an unexported name, in a public type that has a part which
// gymd's own packages need and authors must not come to depend on. [Reveal] reaches it.
type Hidden[T any] struct{ part T } //nolint:unused // the linter does not follow Reveal

func (h *Hidden[T]) reveal() *T { return &h.part } //nolint:unused // the linter does not follow Reveal

// Reveal returns the [Hidden] part of a public type, such as the [Kind] of an *envcore.Kind.
func Reveal[T any](public interface{ reveal() *T }) *T { return public.reveal() }
