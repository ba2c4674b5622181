package terminal_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
)

func TestOnlyWhatATerminalWouldObeyIsEscaped(t *testing.T) {
	const text = "é 表\t\x1b[2J\r\n\u009b\u202e"
	assert.Equal(t, `é 表\t\x1b[2J\r\n\u009b\u202e`, terminal.Line(text))
	assert.Equal(t, "é 表\t"+`\x1b[2J\r`+"\n"+`\u009b\u202e`, terminal.Text(text))
}

func FuzzJSON(f *testing.F) {
	f.Add("é\x7f\u009b\u202e\U000e0041\\\n")
	f.Fuzz(func(t *testing.T, text string) {
		compact, err := json.Marshal(text)
		require.NoError(t, err)
		safe := terminal.JSON(compact)
		assert.JSONEq(t, string(compact), safe)
		assert.False(t, strings.ContainsFunc(safe, func(r rune) bool { return !unicode.IsGraphic(r) }), safe)
	})
}
