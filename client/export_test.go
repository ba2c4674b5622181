package client

import "time"

func WithSilenceTimeout(d time.Duration) Option { return func(s *settings) { s.silenceTimeout = d } }
