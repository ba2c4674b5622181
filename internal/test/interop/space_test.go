package interop_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

func TestOpenEnvPushTakesACloneAsTheManualPreparesIt(t *testing.T) {
	python := peer.Python(t)
	peer.DependOn(t, "python/stage_space.py")
	stage, err := filepath.Abs("python/stage_space.py")
	require.NoError(t, err)
	page, err := os.ReadFile("../../../docs/kubernetes.md")
	require.NoError(t, err)
	commands := regexp.MustCompile("```sh\n([^`]*)openenv push\n```").FindSubmatch(page)
	require.NotNil(t, commands, "the page has lost its commands")

	clone, space := t.TempDir(), t.TempDir()
	peer.Run(t, "sh", "-ec", `git -C ../../.. archive HEAD | tar -x -C "$0"; cd "$0"`+"\n"+string(commands[1])+`"$@"`, clone, python, stage, space)

	readme, err := os.ReadFile(filepath.Join(space, "README.md"))
	require.NoError(t, err)
	assert.Contains(t, string(readme), "\napp_port: "+readDockerfile(t)["EXPOSE"][0]+"\n")

	// It leaves out hidden files and folders named build, which the image must not need. Only gymd new has any.
	const sources = `{{if and .Module .Module.Main (ne .Name "scaffold")}}{{.GoFiles}} {{.EmbedFiles}}{{end}}`
	sourcesIn := func(dir string) string {
		return peer.Run(t, "go", "list", "-C", dir, "-buildvcs=false", "-deps", "-f", sources, "./cmd/gymd")
	}
	assert.Equal(t, sourcesIn(clone), sourcesIn(space))
}
