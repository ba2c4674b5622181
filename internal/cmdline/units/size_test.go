package units_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/internal/cmdline/units"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]units.Size{
		"7": 7, "010b": 10, "2KB": 2000, "3 mb": 3e6, "4GB": 4e9, "2kib": 2048, "32MiB ": 32 << 20, "2147483647GiB": 2147483647 << 30,
		"4294967296": 4 << 30, "1.5GiB": 3 << 29, "1TiB": 1 << 40,
		"": 0, "0": 0, "-1": 0, "MiB": 0, "1,5GB": 0, "8EiB": 0, "3 cows": 0, // refused
	} {
		var size units.Size
		err := size.Set(text)
		assert.Equal(t, want, size, text)
		assert.Equal(t, want == 0, err != nil, text)
	}
}
