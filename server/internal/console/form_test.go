package console_test

import (
	"log/slog"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/server"
)

func TestTabIndentsCode(t *testing.T) {
	base, _ := serve(t, server.Config{}, studio(t, "studio"))
	b := open(t, base, "/web")
	b.start("1")
	b.pick(".tool-picker", "r")
	b.enter("[name=code]", "if a:")
	b.press(kb.Enter, kb.Tab, "b = 1")
	assert.Equal(t, "if a:\n    b = 1", b.value("[name=code]"))
	b.focus("[name=code]")
	b.press(kb.Tab)
	assert.Equal(t, "    if a:\n        b = 1", b.value("[name=code]"))
	b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
	b.press(kb.Escape, kb.Tab, " ")
	b.see("#summary", "Steps 1")
	assert.Equal(t, "if a:\n    b = 1", evaluate[string](b, `document.querySelector("#steps .source").textContent`))
	b.see("#steps .token-keyword", "if")
}

func TestAFormFollowsTheReferencesInPydanticsSchemas(t *testing.T) {
	host, err := hosted.Start(t.Context(), hosted.Config{Target: "openenv:robot:Robot", Dir: "testdata", Python: peer.Python(t), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, host.Close()) })
	kind, err := host.Define(envcore.Spec{Name: "robot"})
	require.NoError(t, err)
	base, _ := serve(t, server.Config{}, kind)

	b := open(t, base, "/web")
	b.start("1")
	assert.Contains(t, evaluate[string](b, `document.querySelector("[name=route]").placeholder`), `{"x":0,"then":[{"x":0,`)
	b.pick("select[name=heading]", "so")
	b.enter("[name=route]", `{"x":3,"then":[]}`)
	b.click("#action summary")
	b.pick("select[name=gear]", "2")
	b.click("#action button")
	b.see("#steps", "south to 3 in gear 2")
	b.see("#task", "Drive to the depot.")
}
