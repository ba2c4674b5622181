package taskfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
)

func TestFoldersAndGlobs(t *testing.T) {
	const snapshot = "README.md .gitattributes .cache/x.json dataset_infos.json data/test-00000-of-00001.jsonl data/train-00000-of-00002.jsonl data/train-00001-of-00002.jsonl"
	for _, c := range []struct{ files, arg, want, warning string }{
		{snapshot, "d", "train:5,6, test:4,", ""},
		{snapshot, "d/", "train:5,6, test:4,", ""},
		{snapshot, "d/*/*", "train:5,6, test:4,", ""},
		{snapshot, "train=d", "train:5,6,", ""},
		{snapshot, "test=d", "test:4,", ""},
		{snapshot, "mine=d/data/test-*", "mine:4,", ""},
		{snapshot, "d/data/test-*", "test:4,", "no file is of the split train"},
		{snapshot, "train=d/data/test-*", "train:4,", "another split"},
		{snapshot, "d/data/test-00000-of-00001.jsonl", "train:4,", "another split"},
		{snapshot, "d/data/train-00000*", "train:5,", "some shards are missing"},
		{snapshot, "mine=d", `the splits ["test" "train"], and none is of mine`, ""},
		{snapshot, "d/*.csv", "found no file", ""},
		{snapshot, "d/**/*.jsonl", "give the folder", ""},
		{"contest.json latest[1].csv _meta.json", "d", "train:0,1,", ""},
		{"a[1].csv", "d/a[1].csv", "train:0,", ""},
		{"Train/0.jsonl val/0.jsonl my_test2.jsonl", "d", "train:0, test:2, validation:1,", ""},
		{"test/0.jsonl", "d/test", "test:0,", "no file is of the split train"},
		{"train.jsonl prompt-00000-of-00001.jsonl", "d", "train:0, prompt:1,", ""},
		{"main/train.jsonl socratic/train.jsonl", "d", "train:0,1,", "may hold the same tasks"},
		{"train.jsonl heldout.jsonl", "d", "heldout.jsonl doesn't", ""},
		{"train_test.jsonl", "d", "could be of the split train or test", ""},
	} {
		t.Run(c.arg, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for i, name := range strings.Fields(c.files) { // as links, like the Hub's cache
				blob, _ := filepath.Abs(fmt.Sprint(i))
				require.NoError(t, os.WriteFile(blob, fmt.Appendf(nil, `{"question":"q","answer":%d}`, i), 0o600))
				require.NoError(t, os.MkdirAll(filepath.Dir("d/"+name), 0o700))
				require.NoError(t, os.Symlink(blob, "d/"+name))
			}
			var log, got strings.Builder
			splits, err := Load(&envcore.TaskSpec{}, Options{Logger: logTo(&log)}, ParseFile(c.arg))
			if !strings.HasSuffix(c.want, ",") {
				require.ErrorContains(t, err, c.want)
				return
			}
			require.NoError(t, err)
			for _, split := range splits {
				got.WriteString(" " + split.Name + ":")
				for i := range split.Len {
					got.WriteString(split.Task(i).Answer + ",")
				}
			}
			assert.Equal(t, " "+c.want, got.String())
			assert.Contains(t, log.String(), c.warning)
			assert.Equal(t, c.warning != "", strings.Contains(log.String(), "WARN"), log.String())
		})
	}
}
