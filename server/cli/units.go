package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A duration is a positive time.Duration. A bare number counts seconds, like timeout_s.
type duration time.Duration

func (d *duration) Type() string   { return "duration" }
func (d *duration) String() string { return time.Duration(*d).String() }

func (d *duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil {
		value, err = time.ParseDuration(text + "s")
	}
	if err != nil || value <= 0 {
		return errors.New("use a time above zero, such as 500ms, 50s or 15m")
	}
	*d = duration(value)
	return nil
}

// A grace is a duration that may be zero.
type grace time.Duration

func (g *grace) Type() string   { return "duration" }
func (g *grace) String() string { return time.Duration(*g).String() }

func (g *grace) Set(text string) error {
	if value, err := time.ParseDuration(text); err == nil && value == 0 {
		*g = 0
		return nil
	}
	return (*duration)(g).Set(text)
}

// A size is a positive number of bytes.
type size int64

var sizeUnits = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s%(1<<20) == 0 {
		return fmt.Sprintf("%dMiB", *s>>20)
	}
	if *s%(1<<10) == 0 {
		return fmt.Sprintf("%dKiB", *s>>10)
	}
	return strconv.FormatInt(int64(*s), 10)
}

func (s *size) Set(text string) error {
	unitName := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unitName), 10, 32)
	unit := sizeUnits[strings.ToLower(strings.TrimSpace(unitName))]
	if err != nil || n == 0 || unit == 0 {
		return errors.New("use a whole number of bytes, KB, MB, GB, KiB, MiB or GiB, such as 32MiB")
	}
	*s = size(n * unit)
	return nil
}
