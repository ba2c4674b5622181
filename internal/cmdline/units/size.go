package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Size is a positive number of bytes.
type Size int64

// Type names the value in the help.
func (s *Size) Type() string { return "size" }

// String returns the size in the largest binary unit that fits.
func (s *Size) String() string {
	if *s == 0 { // unset, which pflag leaves out of the help
		return "0"
	}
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
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt64/2 || strings.Contains(text, ",") { // it would read 1,5GB as 15GB
		return errors.New("use a number of bytes, KB, MB, GB, KiB, MiB or GiB, such as 32MiB")
	}
	*s = Size(n)
	return nil
}
