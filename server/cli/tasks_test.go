package cli_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server/cli"
)

func taskKind(t *testing.T, name string) *envcore.Kind {
	return testenv.New(t, func(s *envcore.Spec) {
		s.Name = name
		s.Tasks = &envcore.TaskSpec{Splits: []envcore.Split{envcore.SplitOf("own", []envcore.Task{{Prompt: "q", Answer: "1"}})}}
	}).Kind
}

func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestTaskFilesReplaceTheEnvironmentsOwn(t *testing.T) {
	inFolderWith(t, map[string]string{
		"mixed,1.csv": "text,gold,part\nt0,1,test\nr0,2,train\nr1,3,train\n",
		"more":        `{"text":"t1","gold":4}`,
	})
	ctx, stop := context.WithCancel(context.Background())
	output, stderr := io.Pipe()
	cmd := cli.Command(echo.Kind, taskKind(t, "quiz"))
	cmd.SetArgs(strings.Fields("echo quiz --addr 127.0.0.1:0 --tasks mixed,1.csv --tasks test=more " +
		"--prompt-column text --answer-column gold --split-column part"))
	cmd.SetErr(stderr)
	done := make(chan error, 1)
	go func() { done <- cmd.ExecuteContext(ctx); _ = stderr.Close() }()
	defer func() { stop(); assert.NoError(t, <-done) }()
	var log, url string
	for lines := bufio.NewScanner(output); url == "" && lines.Scan(); {
		log += lines.Text()
		url = regexp.MustCompile(`http://\S+`).FindString(lines.Text())
	}
	require.NoError(t, output.Close())
	require.Regexp(t, "env=quiz split=train tasks=2.*env=quiz split=test tasks=2", log)

	list := func(body string) string {
		res, err := http.Post(url+"/quiz/tasks", "application/json", strings.NewReader(body))
		require.NoError(t, err)
		defer res.Body.Close()
		text, err := io.ReadAll(res.Body)
		require.NoError(t, err)
		return string(text)
	}
	assert.Regexp(t, `"r0".*"r1"`, list(`{}`), "train is the default, though its rows came second")
	assert.Regexp(t, `"t0".*"t1"`, list(`{"split":"test"}`))
	assert.Contains(t, list(`{"split":"own"}`), "there is no split")
}

func TestBadTasksStopTheStart(t *testing.T) {
	inFolderWith(t, map[string]string{"a.csv": "question,answer,part\nq,1,my part\nq,,train\n"})
	ended, stop := context.WithCancel(t.Context())
	stop() // so that a start that wrongly succeeds returns
	for args, want := range map[string]string{
		"echo --tasks a.csv":                     "no served environment takes tasks (serving echo)",
		"quiz exam --tasks a.csv":                "could be for quiz or exam",
		"quiz --tasks a.csv":                     "a.csv:3: the answer is empty",
		"quiz --tasks b.csv":                     "b.csv: no such file",
		"quiz --tasks test=":                     "names no file",
		"quiz --tasks a.csv --split-column part": `a.csv:2: split "my part"`,
		"quiz --tasks a.csv --column test=part":  "have only prompt, answer",
		"quiz --answer-column gold":              "need --tasks",
	} {
		cmd := cli.Command(echo.Kind, taskKind(t, "quiz"), taskKind(t, "exam"))
		cmd.SetArgs(strings.Fields(args + " --addr 127.0.0.1:0"))
		cmd.SetErr(io.Discard)
		assert.ErrorContains(t, cmd.ExecuteContext(ended), want, args)
	}
}
