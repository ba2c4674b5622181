package taskfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

var discard = slog.New(slog.DiscardHandler)

// parse reads data as the file "f", and returns its train split.
func parse(data string, spec envcore.TaskSpec, opts Options) ([]envcore.Task, error) {
	if opts.Logger == nil {
		opts.Logger = discard
	}
	all := newCollection()
	err := all.read(&spec, opts, File{Path: "f"}, []byte(data))
	if err == nil {
		err = all.reportBadRows(opts)
	}
	return all.tasks[defaultSplit], err
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func encoded(enc encoding.Encoding) func(string) string {
	return func(text string) string {
		out, _ := enc.NewEncoder().String(text)
		return out
	}
}

var savings = map[string]func(string) string{
	"plain":            func(s string) string { return s },
	"BOM":              func(s string) string { return "\ufeff" + s },
	"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"blank lines":      func(s string) string { return "\n \n" + s + "\n\n \n" },
	"fence":            func(s string) string { return "```text\n" + s + "\n```\n" },
	"gzip":             gzipped,
	"UTF-16LE":         encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
	"UTF-16BE":         encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	"UTF-16LE, no BOM": encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
	"UTF-32LE":         encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)),
}

var twoTasks = []envcore.Task{{Prompt: `Zoë's 5" nail`, Answer: "1.50"}, {Prompt: "a, b", Answer: "12345678901234567890"}}

var layouts = map[string]string{
	"JSONL":         `{"question":"Zoë's 5\" nail","answer":1.50}` + "\n" + `{"id":[1],"Target":12345678901234567890,"answer":null,"PROBLEM":"a, b"}`,
	"array":         "[\n" + `{"prompt":"Zo\u00eb's 5\" nail","solution":"1.50"},` + "\n" + `{"prompt":"a, b","solution":"12345678901234567890"}]`,
	"joined arrays": "// export\n" + `[{"prompt":"Zoë's 5\" nail","answer":1.50}]` + "\n\ufeff" + `[{"prompt":"a, b","answer":12345678901234567890}]`,
	"CSV":           "question,answer\n\"Zoë's 5\"\" nail\",1.50\n\"a, b\",12345678901234567890",
	"typed CSV":     " Question , ANSWER\nZoë's 5\" nail , 1.50\n,\n \"a, b\", 12345678901234567890",
	"TSV":           "\tanswer\tprompt\tnote\n0\t1.50\tZoë's 5\" nail\n\t12345678901234567890\ta, b\tx",
	"semicolons":    "sep=;\nquestion;answer\nZoë's 5\" nail;1.50;\na, b;12345678901234567890;",
	"title":         "[draft] Sums,\nQuestion\n# by A, B\n,\nquestion,answer\nZoë's 5\" nail,1.50\n\"a, b\",12345678901234567890",
	"joined CSV":    "question,answer\nZoë's 5\" nail,1.50\n\ufeffquestion,answer\n\"a, b\",12345678901234567890",
}

func TestFilesLoadHoweverTheyWereSaved(t *testing.T) {
	for layout, text := range layouts {
		for saving, save := range savings {
			tasks, err := parse(save(text), envcore.TaskSpec{}, Options{})
			assert.NoError(t, err, "%s, %s", layout, saving)
			assert.Equal(t, twoTasks, tasks, "%s, %s", layout, saving)
		}
	}
}

const head, goodRow = "question,answer\n", `{"question":"q","answer":1}`

var broken = map[string]string{
	"":                                   "f: the file has no tasks",
	"[]":                                 "f: the file has no tasks",
	head:                                 "f: the file has no tasks",
	"PK\x03\x04":                         "f: the file is a zip archive or an Excel workbook",
	gzipped(head)[:20]:                   "f: the gzip data is damaged",
	head + "q,1\ncaf\xe9,2":              "f:3: the text is not UTF-8",
	head + "q\x00,1":                     "f:2: there is a NUL byte",
	"\xff\xfea\x00\n\x00\x00\xd8":        "f:2: the text is not valid UTF-16LE",
	"title\nquestion;result\nq;1":        `f:2: header: no answer: found ["question" "result"] but not answer or target or reward_model.ground_truth or solution or ground_truth; name its column with --answer-column`,
	"problem,target,answer\nq,s,1":       `f:2: "answer" and "target" could each be the answer, and they differ: choose with --answer-column`,
	"question,answer,answer\nq,1,2":      `f:1: header: two columns are named "answer"`,
	"a,1\n" + head + "z,2":               "f:1: this line is above the header and could be a task",
	head + "\"a\nb\",1\n\nq,":            "f:5: the answer is empty",
	head + "q":                           "f:2: the row ends before its answer",
	head + "q,1,800":                     "f:2: the row has 3 cells and the header 2",
	"question,answer,\nq,1,800":          "f:2: the row has 3 cells and the header 2",
	"question,answer,note\nq,1,\na,b,2,": "f:3: the row has 4 cells and the first row 3",
	head + "q,\"1\nr,2\n":                `f:2: a cell that starts with " must end with one`,
	head + "\"q,1\n\"r\",2\n":            `f:2: a cell that starts with " must end with one`,
	"question;answer\nq;1,500":           "f:2: in a file with semicolons the answer 1,500 could be",
	"question;answer\nq;1.500":           "f:2: in a file with semicolons the answer 1.500 could be",
	head + "q,1\nq,bad":                  "f:3: can't be graded",

	goodRow + "\n\n" + `{"question":"q"}`:                "f:3: row 2: no answer",
	goodRow + "\n" + `{"question":"q","answer":null}`:    `f:2: row 2: "answer" is null`,
	goodRow + "\n" + `{"question":"q","answer":"bad"}`:   "f:2: row 2: can't be graded",
	goodRow + "\n" + `{"question":"q",` + "\n" + goodRow: "f:2: not valid JSON",
	"# note\n" + goodRow + "\n7":                         "f:3: row 2: not a JSON object",
	"[" + goodRow + ",\n" + goodRow + "\n":               "f:2: not valid JSON: the file ends too soon",
	"[" + goodRow + ",\n[]]":                             "f:2: row 2: not a JSON object",
	`{"prompt":["q"],"answer":1}`:                        `f:1: row 1: "prompt" must be text or a number`,
	`{"question":"q","answer":1,"answer":2}`:             `f:1: not valid JSON: the name "answer" appears twice`,
	goodRow + `{"question":"q","answer":1,"Target":2}`:   `f:1: row 2: "answer" and "Target" could each be the answer`,
}

func TestABrokenFileGivesLineAndCause(t *testing.T) {
	spec := envcore.TaskSpec{Check: func(task envcore.Task) error {
		if task.Answer == "bad" {
			return errors.New("can't be graded")
		}
		return nil
	}}
	for text, want := range broken {
		_, err := parse(text, spec, Options{})
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestWhatIsSkippedIsLogged(t *testing.T) {
	var log strings.Builder
	_, err := parse("Sums\nquestion,answer,Split\nq,1,test\nquestion,answer,split", envcore.TaskSpec{},
		Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	assert.Contains(t, log.String(), `above the header" file=f line=1 text=Sums`)
	assert.Contains(t, log.String(), `repeat of the header" file=f line=4`)
	assert.Contains(t, log.String(), "--split-column")
}

func TestAnAnswerCutAtItsThousandsComma(t *testing.T) {
	const head = "question,answer,notes,more\n"
	for _, rows := range []string{
		"What is 1000+800?,1,800", "q,-$12,000.50", "q,1,800,000", "q,#### 1,800 km",
		"q,1,800\nq,2,500", "q,1,800\nq,2,easy", "q,1,800\nq,2,5", "q,1,800\nq,2,2024",
	} {
		_, err := parse(head+rows, envcore.TaskSpec{}, Options{})
		assert.ErrorContains(t, err, "f:2: the answer could be", rows)
	}
	for rows, want := range map[string]string{
		`q,"1,800"`: "1,800", `q,"1",800`: "1", `q,1,"800"`: "1", "q, 1, 800": "1", "q,1,80": "1",
		"q,1.5,800": "1.5", "q,1,800\nq,1000,801": "1", "q,yes,799\nq,1,800": "yes",
	} {
		tasks, err := parse(head+rows, envcore.TaskSpec{}, Options{})
		require.NoError(t, err, rows)
		assert.Equal(t, want, tasks[0].Answer, rows)
	}
}

func TestARowLikeACommentIsWarnedOf(t *testing.T) {
	var log strings.Builder
	tasks, err := parse(head+"# a comment, 2024\n\"# of legs?\",4", envcore.TaskSpec{},
		Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	assert.Len(t, tasks, 2)
	assert.Regexp(t, `WARN.*like a comment.*file=f line=2`, log.String())
	assert.NotContains(t, log.String(), "line=3")
}

func TestARowLikeASheetsTotalIsWarnedOf(t *testing.T) {
	for rows, want := range map[string]string{
		"1+1,2\n2+3,5\nTotal,7":                   "at=f:4 prompt=Total",
		"a,0.1\nb,yes\nc,0.2\n,\n合計,0.3\n,\n":     "at=f:6 prompt=合計",
		"a,900\nb,900\nSumme:,\"1,800\"\na note,": "at=f:4 prompt=Summe:",

		"1+1,2\n2+2,4\n3+3,6":  "",
		"a,1\nb,2\nc,3\nd,4":   "",
		"a,0\nb,1\nc,0\nd,1":   "",
		"a,1\nb,-1\nc,no":      "",
		"a,1\nb,2\nc,infinity": "",
	} {
		var log strings.Builder
		_, err := parse(head+rows, envcore.TaskSpec{}, Options{SkipBad: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		require.NoError(t, err, rows)
		if want == "" {
			assert.NotContains(t, log.String(), "WARN", rows)
		} else {
			assert.Regexp(t, `WARN.*if it is a total" `+want, log.String(), rows)
		}
	}
}

func TestChosenAndFurtherColumns(t *testing.T) {
	spec := envcore.TaskSpec{Fields: []string{"test", "entry_point"}}
	const text = "question,Text,text,Checks,Entry Point,answer,solution\nq,no,\" yes\n\",t,e,a,s"
	tasks, err := parse(text, spec, Options{Rule: taskrow.Rule{Columns: map[string]string{"prompt": "text", "test": "checks"}}})
	require.NoError(t, err)
	assert.Equal(t, []envcore.Task{{Prompt: " yes\n", Fields: map[string]string{"test": "t", "entry_point": "e"}}}, tasks)

	_, err = parse(text, spec, Options{})
	assert.ErrorContains(t, err, "--column test=NAME")
	_, err = parse(text, spec, Options{Rule: taskrow.Rule{Columns: map[string]string{"test": "question"}}})
	assert.ErrorContains(t, err, "both the prompt and the test")
	_, err = parse(text, spec, Options{Rule: taskrow.Rule{Columns: map[string]string{"answer": "solution"}}})
	assert.ErrorContains(t, err, "have only prompt, test, entry_point")
}

func TestANamedEncodingLeavesUnicodeAlone(t *testing.T) {
	for _, prompt := range []string{"caf\xe9", "café"} {
		tasks, err := parse(head+prompt+",1", envcore.TaskSpec{}, Options{Encoding: "windows-1252"})
		require.NoError(t, err)
		assert.Equal(t, "café", tasks[0].Prompt)
	}
	_, err := parse(head, envcore.TaskSpec{}, Options{Encoding: "ansi"})
	assert.ErrorContains(t, err, "unknown --tasks-encoding")
}

func TestParseFile(t *testing.T) {
	assert.Equal(t, File{Split: "test", Path: "a=b.csv"}, ParseFile("test=a=b.csv"))
	assert.Equal(t, File{Path: "data/lang=en/a.csv"}, ParseFile("data/lang=en/a.csv"))
}

func TestPublicDataSets(t *testing.T) {
	dir := peer(t, "GYMD_DATASETS")
	load := func(path string, fields []string) envcore.Split {
		splits, err := Load(&envcore.TaskSpec{Fields: fields}, Options{Logger: discard}, File{Path: filepath.Join(dir, path)})
		require.NoError(t, err)
		return splits[0]
	}
	gsm8k := load("gsm8k/test.jsonl", nil)
	text, err := os.ReadFile(filepath.Join(dir, "gsm8k/test.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, bytes.Count(text, []byte("\n")), gsm8k.Len)
	assert.Contains(t, gsm8k.Task(0).Answer, "#### 18")
	humanEval := load("humaneval/HumanEval.jsonl.gz", []string{"test", "entry_point"})
	assert.Equal(t, 164, humanEval.Len)
	assert.Equal(t, "has_close_elements", humanEval.Task(0).Fields["entry_point"])
}
