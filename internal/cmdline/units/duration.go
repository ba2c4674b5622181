// Package units reads quantities in the same way in flags and environment files.
package units

import (
	"errors"
	"time"
)

// ParseDuration reads a time above zero. A bare number counts seconds, like timeout_s.
func ParseDuration(text string) (time.Duration, error) {
	value, err := time.ParseDuration(text)
	if err != nil {
		value, err = time.ParseDuration(text + "s")
	}
	if err != nil || value <= 0 {
		return 0, errors.New("use a time above zero, such as 500ms, 50s or 15m")
	}
	return value, nil
}

// A Duration is the value of a flag that takes what [ParseDuration] does.
type Duration struct {
	*time.Duration
	OrZero bool // it takes zero too
}

// Type names the value in the help.
func (Duration) Type() string { return "duration" }

// Set reads the flag's text.
func (d Duration) Set(text string) (err error) {
	if *d.Duration, err = time.ParseDuration(text); err != nil || *d.Duration != 0 || !d.OrZero {
		*d.Duration, err = ParseDuration(text)
	}
	return err
}
