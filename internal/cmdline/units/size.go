package units

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Size is a positive number of bytes.
type Size int64

var sizeUnits = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

// Type names the value in the help.
func (s *Size) Type() string { return "size" }

// String returns the size in the largest binary unit that fits.
func (s *Size) String() string {
	if *s%(1<<20) == 0 {
		return fmt.Sprintf("%dMiB", *s>>20)
	}
	if *s%(1<<10) == 0 {
		return fmt.Sprintf("%dKiB", *s>>10)
	}
	return strconv.FormatInt(int64(*s), 10)
}

// Set reads the flag's text.
func (s *Size) Set(text string) error {
	unitName := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unitName), 10, 32)
	unit := sizeUnits[strings.ToLower(strings.TrimSpace(unitName))]
	if err != nil || n == 0 || unit == 0 {
		return errors.New("use a whole number of bytes, KB, MB, GB, KiB, MiB or GiB, such as 32MiB")
	}
	*s = Size(n * unit)
	return nil
}
