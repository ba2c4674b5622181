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
type Duration time.Duration

// Type names the value in the help.
func (d *Duration) Type() string { return "duration" }

// String returns the time with its unit.
func (d *Duration) String() string { return time.Duration(*d).String() }

// Set reads the flag's text.
func (d *Duration) Set(text string) error {
	value, err := ParseDuration(text)
	if err == nil {
		*d = Duration(value)
	}
	return err
}

// A DurationOrZero is a [Duration] that may also be zero.
type DurationOrZero time.Duration

// Type names the value in the help.
func (d *DurationOrZero) Type() string { return "duration" }

// String returns the time with its unit.
func (d *DurationOrZero) String() string { return time.Duration(*d).String() }

// Set reads the flag's text.
func (d *DurationOrZero) Set(text string) error {
	if value, err := time.ParseDuration(text); err == nil && value == 0 {
		*d = 0
		return nil
	}
	return (*Duration)(d).Set(text)
}
