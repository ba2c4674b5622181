package sandbox_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

func TestAFullDiskIsAFaultUnlessTheCodeFilledIt(t *testing.T) {
	testenv.Heavy(t)
	disk, err := os.MkdirTemp("", "disk") // code can't enter the test's own folder
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.Remove(disk) })
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=3m"); err != nil {
		t.Skip("a small disk can't be mounted: ", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	t.Setenv("TMPDIR", disk)
	box := testenv.Sandbox(t, sandbox.Config{Tier: sandbox.Landlock, ScratchBytes: 1 << 20})

	const fill = "import os, tempfile\nheld = []\nfor i in range(9):\n    held.append(f := %s)\n    f.write(bytes(1 << 20)); f.flush()"
	for _, file := range []string{"open(str(i), 'wb')", "tempfile.TemporaryFile()"} {
		assert.Contains(t, episode(t, box, 1)(fmt.Sprintf(fill, file)).Error, "passed its limit", file)
	}

	const write = "try:\n    os.write(os.open('a', os.O_CREAT | os.O_WRONLY), b'x')\nexcept OSError:\n    "
	require.Empty(t, episode(t, box, 1)("import os\n"+write+"raise").Error)
	for _, reaction := range []string{"raise", "pass", "os._exit(1)", "call_tool('give_up')"} {
		ballast := filepath.Join(disk, "ballast")
		in := box.NewInterpreter(1)
		_, err := in.Run(t.Context(), envcore.Program{Code: "import os\ncall_tool('fill')\n" + write + reaction, Call: func(name string, _ json.RawMessage) (json.RawMessage, error) {
			if name == "give_up" {
				return nil, errors.New("the solution failed")
			}
			require.ErrorIs(t, os.WriteFile(ballast, make([]byte, 4<<20), 0o600), syscall.ENOSPC)
			return []byte("0"), nil
		}})
		requireFault(t, err)
		assert.ErrorContains(t, err, "TMPDIR is full", reaction)
		require.NoError(t, errors.Join(in.Close(), os.Remove(ballast)))
	}

	in := box.NewInterpreter(1)
	defer in.Close()
	require.ErrorIs(t, os.WriteFile(filepath.Join(disk, "ballast"), make([]byte, 4<<20), 0o600), syscall.ENOSPC)
	_, err = in.Run(t.Context(), envcore.Program{Code: "1"})
	assert.ErrorContains(t, err, "TMPDIR is full", "code that writes nothing fares the same, so it has no say")
}
