package taskfile

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gymd-dev/gymd/envcore"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may override it
	os.Exit(m.Run())
}

var formats = []string{"jsonl", "array", "csv", "tsv"}

func write(format string, tasks []envcore.Task) string {
	delimiter := map[string]string{"csv": ",", "tsv": "\t"}[format]
	quote := func(cell string) string {
		if strings.ContainsAny(cell, delimiter+"\n") || cell[0] == '"' || cell != strings.TrimSpace(cell) {
			return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		return cell
	}
	var rows []string
	for _, task := range tasks {
		if delimiter != "" {
			rows = append(rows, quote(task.Prompt)+delimiter+quote(task.Answer))
		} else {
			row, _ := json.Marshal(struct{ Prompt, Answer string }{task.Prompt, task.Answer})
			rows = append(rows, string(row))
		}
	}
	switch format {
	case "jsonl":
		return strings.Join(rows, "\n")
	case "array":
		return "[" + strings.Join(rows, ",\n") + "]"
	}
	return "prompt" + delimiter + "answer\n" + strings.Join(rows, "\n")
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	cell := rapid.StringOf(rapid.SampledFrom([]rune("a1é😀\ufffd\u00a0 \t\n\"\\,;|#{["))).
		Filter(func(s string) bool { return strings.TrimSpace(s) != "" })
	task := rapid.Custom(func(t *rapid.T) envcore.Task {
		return envcore.Task{Prompt: cell.Draw(t, "prompt"), Answer: cell.Draw(t, "answer")}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(task, 1, 20).Draw(t, "tasks")
		save := savings[rapid.SampledFrom(slices.Sorted(maps.Keys(savings))).Draw(t, "saving")]
		for _, format := range formats {
			got, err := parse(save(write(format, want)), envcore.TaskSpec{}, Options{})
			require.NoError(t, err, format)
			require.Equal(t, want, got, format)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, text := range layouts {
		f.Add(text)
	}
	for text := range broken {
		f.Add(text)
	}
	f.Add(`{"prompt":[{"role":"user","content":[{"type":"text","text":"q"}]}],"reward_model":{"ground_truth":0},"options":["A)x","B)y"]}`)
	f.Add(`{"question":"q","choices":{"text":["x","y"],"label":["1","2"]},"answerKey":"2"}`)
	f.Fuzz(func(t *testing.T, text string) {
		tasks, err := parse(text, takesChoices, Options{SkipBad: true})
		if err != nil {
			require.Regexp(t, `^f(:[1-9]\d*)?: `, err.Error())
			return
		}
		require.NotEmpty(t, tasks)
		for _, task := range tasks {
			require.True(t, utf8.ValidString(task.Prompt) && utf8.ValidString(task.Answer))
			require.NotEmpty(t, strings.TrimSpace(task.Prompt))
			require.NotEmpty(t, strings.TrimSpace(task.Answer))
		}
	})
}

// BenchmarkRead shows that loading is linear: MB/s, and B/op for each row, hold steady as the file grows.
func BenchmarkRead(b *testing.B) {
	for _, format := range formats {
		for _, rows := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", format, rows), func(b *testing.B) {
				task := envcore.Task{Prompt: "A crate holds 12 boxes, and a box holds 150 nails. How many nails are in the crate?", Answer: "1800"}
				text := write(format, slices.Repeat([]envcore.Task{task}, rows))
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					tasks, err := parse(text, envcore.TaskSpec{}, Options{})
					require.NoError(b, err)
					require.Len(b, tasks, rows)
				}
			})
		}
	}
}
