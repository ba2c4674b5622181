package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

// Variables last from one program to the next, and the host's files are out of reach.
func ExampleNew() {
	box, err := sandbox.New(sandbox.Config{})
	if err != nil {
		log.Fatal(err) // nothing can confine Python on this machine
	}
	defer box.Close()
	python := box.NewInterpreter(1)
	defer python.Close()

	for _, code := range []string{"x = 6", "print(x * 7, end='')", "open('/etc/passwd')"} {
		res, err := python.Run(context.Background(), envcore.Program{Code: code})
		if err != nil {
			log.Fatal(err) // the sandbox failed, and not the code
		}
		fmt.Printf("exit code %d, output %q\n", res.ExitCode, res.Stdout)
	}
}

// An example with an output comment can't skip on a machine with no sandbox, so this runs it.
func TestTheExample(t *testing.T) {
	testenv.Sandbox(t, sandbox.Config{})
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer file.Close()
	stdout := os.Stdout
	os.Stdout = file
	ExampleNew()
	os.Stdout = stdout

	printed, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, "exit code 0, output \"\"\nexit code 0, output \"42\"\nexit code 1, output \"\"\n", string(printed))
}
