package taskfile

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
)

func peer(t *testing.T, variable string) string {
	value := os.Getenv(variable)
	if value == "" && os.Getenv("GYMD_REQUIRE_PEERS") != "1" {
		t.Skip("set " + variable)
	}
	require.NotEmpty(t, value, variable)
	return value
}

func loadTasks(t *testing.T, spec envcore.TaskSpec, path ...string) (tasks []envcore.Task) {
	t.Helper()
	splits, err := Load(&spec, Options{Logger: discard}, File{Path: filepath.Join(path...)})
	require.NoError(t, err)
	for i := range splits[0].Len {
		tasks = append(tasks, splits[0].Task(i))
	}
	return tasks
}

func TestParquetFromPyarrowAndDatasets(t *testing.T) {
	dir := t.TempDir()
	out, err := exec.CommandContext(t.Context(), peer(t, "GYMD_PYTHON"), "testdata/write_parquet.py", dir).CombinedOutput()
	require.NoError(t, err, "%s", out)

	spec := envcore.TaskSpec{Optional: []string{"grid", "info", "flag"}}
	want := loadTasks(t, spec, dir, "rows.jsonl")
	paths, _ := filepath.Glob(filepath.Join(dir, "same-*"))
	require.Len(t, paths, 10)
	for _, path := range paths {
		require.Equal(t, want, loadTasks(t, spec, path), path)
	}

	fields := map[string]string{
		"category": "c", "float32": "0.1", "float64": "1234567.5", "int8": "-3", "uint64": "18446744073709551615",
		"decimal": "-1.50", "map": `{"A":1,"B":null}`, "json": `{"a": [1]}`,
	}
	spec = envcore.TaskSpec{Fields: []string{}, Optional: []string{"nan", "null"}}
	for name := range fields {
		spec.Fields = append(spec.Fields, name)
	}
	assert.Equal(t, []envcore.Task{{Prompt: "q", Fields: fields}}, loadTasks(t, spec, dir, "types.parquet"))
	for column, want := range map[string]string{"date": "it holds the type DATE", "image": "it holds binary data", "nan": `types.parquet: row 1: "nan" is null`} {
		_, err := Load(&envcore.TaskSpec{Fields: []string{column}}, Options{Logger: discard}, File{Path: filepath.Join(dir, "types.parquet")})
		assert.ErrorContains(t, err, want)
	}
	_, err = Load(&spec, Options{Logger: discard}, File{Path: filepath.Join(dir, "empty.parquet")})
	assert.ErrorContains(t, err, "the file has no tasks")
}

// verlFile returns Parquet in verl's layout, with a different question in each row.
func verlFile(t testing.TB, rows int) []byte {
	type message struct {
		Role    string `parquet:"role,dict"`
		Content string `parquet:"content"`
	}
	var row struct {
		Prompt []message `parquet:"prompt,list"`
		Reward struct {
			Truth string `parquet:"ground_truth"`
		} `parquet:"reward_model"`
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(50_000))
	for i := range rows {
		row.Prompt = []message{{"system", "Reason step by step."}, {"user", fmt.Sprintf("A crate holds %07d boxes, and a box holds 150 nails. How many nails are in the crate?", i)}}
		row.Reward.Truth = fmt.Sprint(i * 150)
		require.NoError(t, w.Write(&row))
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestParquetThatIsCutShort(t *testing.T) {
	data := string(verlFile(t, 3))
	tasks, err := parse(gzipped(data), envcore.TaskSpec{}, Options{})
	require.NoError(t, err)
	assert.Equal(t, "300", tasks[2].Answer)
	_, err = parse(data[:len(data)/2], envcore.TaskSpec{}, Options{SkipBad: true})
	assert.ErrorContains(t, err, "f: the Parquet data can't be read, and may be damaged or cut short")
}

func FuzzParquet(f *testing.F) {
	f.Add(verlFile(f, 3))
	f.Fuzz(func(t *testing.T, data []byte) {
		tasks, err := parse(string(data), envcore.TaskSpec{}, Options{})
		if err != nil {
			require.Regexp(t, `^f(:[1-9]\d*)?: `, err.Error())
		}
		for _, task := range tasks {
			require.True(t, task.Prompt != "" && utf8.ValidString(task.Prompt) && task.Answer != "" && utf8.ValidString(task.Answer))
		}
	})
}

// BenchmarkParquet shows that loading is linear: the figures for each row hold steady as the file grows.
func BenchmarkParquet(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			path, data := filepath.Join(b.TempDir(), "train.parquet"), verlFile(b, rows)
			require.NoError(b, os.WriteFile(path, data, 0o600))
			b.ReportAllocs()
			fileBytes := len(data)
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			var splits []envcore.Split
			for b.Loop() {
				var err error
				splits, err = Load(&envcore.TaskSpec{}, Options{Logger: discard}, File{Path: path})
				require.NoError(b, err)
			}
			runtime.GC()
			runtime.ReadMemStats(&after)
			require.Equal(b, fmt.Sprint((rows-1)*150), splits[0].Task(rows-1).Answer)
			b.ReportMetric(float64(fileBytes)/float64(rows), "file-B/row")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*rows), "allocated-B/row")
			b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/float64(rows), "held-B/row")
		})
	}
}
