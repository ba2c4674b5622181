package console_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/hosted"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/server"
)

func TestARenderedFrameIsShownAsAnImage(t *testing.T) {
	host, err := hosted.Start(t.Context(), hosted.Config{
		Target: "gymnasium:mirror:test/Mirror-v0", Dir: "../../../internal/load/hosted/testdata/gymnasium",
		Python: peer.Python(t), Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, host.Close()) })
	kind, err := host.Define(envcore.Spec{Name: "mirror"})
	require.NoError(t, err)

	base, _ := serve(t, server.Config{}, kind)
	b := open(t, base, "/mirror/web")
	b.start("1")
	b.until(`document.querySelector("img.frame")?.naturalWidth === 3`)
}
