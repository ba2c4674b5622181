package driver

// MemoKey is the context key of a [Memo]. The engine sets it while it scores a truncation.
type MemoKey struct{}

// A Memo runs a part of a rubric the first time that it is asked to, and from then on repeats what the part paid.
type Memo func(part any, score func() (float64, error)) (float64, error)
