package taskfile

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

func logTo(log *strings.Builder) *slog.Logger { return slog.New(slog.NewTextHandler(log, nil)) }

const svamp = `{"ID": "chal-1", "Body": "A shelf holds 3 rows of 4 jars.", "Question": "How many jars are there?", "Answer": 12.0}`

func chatOf(rolesAndContents ...string) (chat []envcore.Message) {
	for i := 0; i < len(rolesAndContents); i += 2 {
		chat = append(chat, envcore.Message{Role: rolesAndContents[i], Content: rolesAndContents[i+1]})
	}
	return chat
}

func TestRowsAsDataSetsPublishThem(t *testing.T) {
	plain, asked := envcore.Task{Prompt: "q", Answer: "1"}, envcore.Task{Prompt: "q", Answer: "1", Messages: chatOf("user", "q")}
	for text, want := range map[string]envcore.Task{
		`{"prompt": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "What is 3*4?"}], "answer": "12"}`: {
			Prompt: "Be brief.\n\nWhat is 3*4?", Answer: "12", Messages: chatOf("system", "Be brief.", "user", "What is 3*4?"),
		},
		`{"problem": "What is 3*4?", "question": "What is 3*4?", "solution": "Three fours make \\boxed{12}.", "answer": "12"}`: {Prompt: "What is 3*4?", Answer: "12"},
		`{"prompt":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b","image":null}],"tool_calls":[]},{"role":"assistant","content":"c"}],"answer":1}`: {
			Prompt: "user: a\nb\n\nassistant: c", Answer: "1", Messages: chatOf("user", "a\nb", "assistant", "c"),
		},
		`{"question":"[{\"role\":\"user\"}] has how many items?","answer":1}`:  {Prompt: `[{"role":"user"}] has how many items?`, Answer: "1"},
		`{"text":"q","answer":null,"solution":1}`:                              plain,
		`{"text":"other","question":"q","reward_model":{"ground_truth":1}}`:    plain,
		"problem,question,solution,answer\n,q,s,1":                             plain,
		"prompt,reward_model.ground_truth\nq,1":                                plain,
		"prompt,reward_model\nq,\"{\"\"ground_truth\"\":1}\"":                  plain,
		`{"question":"q","prompt":[{"role":"user","content":"q"}],"answer":1}`: asked,
		"prompt\tanswer\n" + `[{"content": "q", "role": "user"}]` + "\t1":      asked,
	} {
		tasks, err := parse(text, envcore.TaskSpec{}, Options{})
		assert.NoError(t, err, text)
		assert.Equal(t, []envcore.Task{want}, tasks, text)
	}
}

func TestAChatThatWouldLoseSomethingIsRefused(t *testing.T) {
	for chat, want := range map[string]string{
		`[{"role":"user","content":[{"type":"image"},{"type":"text","text":"q"}]}]`: `message 1: the part {"type":"image"} would be lost`,
		`[{"role":"user","content":["q"]}]`:                                         "would be lost",
		`[{"role":"user","content":"q","name":"ann"}]`:                              `its "name" would be lost`,
		`[{"role":"user","content":null}]`:                                          "its content must be text",
		`[{"from":"human","value":"q"}]`:                                            "it has no role",
		`[{"role":"system","content":"s"}]`:                                         `no message with the role "user"`,
		`[{"role":"user","content":" "}]`:                                           "the user's message is empty",
		`"[{'role': 'user', 'content': 'q'}]"`:                                      "the chat is not valid JSON",
		`[{"role":"user","content":"a"}],"problem":"b"`:                             "could each be the prompt",
	} {
		_, err := parse(`{"answer":1,"prompt":`+chat+`}`, envcore.TaskSpec{}, Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestOptionalAndDottedFields(t *testing.T) {
	spec := envcore.TaskSpec{
		Optional: []string{"tests", "setup", "more", "name"},
		Prepare:  func(task *envcore.Task) error { task.Prompt += task.Fields["name"]; return nil },
	}
	const row = `{"text":"q","tests":["a"],"setup":"","more":[],"info":{"answers":[1,2]},"io":"{\"fn\":\"f\"}"}`
	tasks, err := parse(row, spec, Options{Rule: taskrow.Rule{Columns: map[string]string{"answer": "info.answers.1", "name": "io.fn"}}})
	require.NoError(t, err)
	assert.Equal(t, []envcore.Task{{Prompt: "qf", Answer: "2", Fields: map[string]string{"tests": `["a"]`, "name": "f"}}}, tasks)

	_, err = parse(row, spec, Options{Rule: taskrow.Rule{Columns: map[string]string{"answer": "info.answers"}}})
	assert.ErrorContains(t, err, "must be text or a number")
	_, err = parse(goodRow, spec, Options{Rule: taskrow.Rule{Columns: map[string]string{"tests": "tsets"}}})
	assert.ErrorContains(t, err, "but not tsets")
}

func TestTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"{Body} {Question}":                      "A shelf holds 3 rows of 4 jars. How many jars are there?",
		`{id} \boxed{} \frac{1}{2^{3}} {ID}`:     `chal-1 \boxed{} \frac{1}{2^{3}} chal-1`,
		`\text{{cm}} \boxed{{}} \mathrm{{{ID}}}`: `\text{cm} \boxed{} \mathrm{chal-1}`,
	} {
		tasks, err := parse(svamp, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Template: template}})
		require.NoError(t, err)
		assert.Equal(t, []envcore.Task{{Prompt: want, Answer: "12.0"}}, tasks)
	}
	for template, want := range map[string]string{
		`{Body} \text{cm}`:      "write {{cm}}",
		`{Body} \boxed{answer}`: "would be both the prompt and the answer",
		"Body":                  "names no column",
	} {
		_, err := parse(svamp, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Template: template}})
		assert.ErrorContains(t, err, want)
	}
	tasks, err := parse(`{"prompt":[{"role":"system","content":"s"},{"role":"user","content":"{q}"}],"answer":1}`, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Template: "{prompt} Go."}})
	require.NoError(t, err)
	assert.Equal(t, envcore.Task{Prompt: "s\n\n{q} Go.", Answer: "1", Messages: chatOf("system", "s", "user", "{q} Go.")}, tasks[0])
}

func TestTheLogSaysWhatBecameOfTheColumns(t *testing.T) {
	logOf := func(text, template string) string {
		var log strings.Builder
		_, err := parse(text, envcore.TaskSpec{}, Options{Logger: logTo(&log), Rule: taskrow.Rule{Template: template}})
		require.NoError(t, err)
		return log.String()
	}
	assert.Regexp(t, `WARN.*--prompt-template.* columns=Body\n`, logOf(svamp, ""))
	assert.NotContains(t, logOf(svamp, "{Body} {Question}"), "WARN")
	assert.Regexp(t, `WARN.* columns=text\n`, logOf("question,answer,text\nq,1,\nq,2,一篇文章", ""))
	assert.Regexp(t, `WARN.*choices.* columns=options\n`, logOf(`{"question":"q","answer":1,"options":["a","b"]}`, ""))
	assert.Regexp(t, `WARN.*choices.* columns="A, B"\n`, logOf("question,A,B,answer\nq,1,2,B", ""))
	assert.Regexp(t, `WARN.* columns=context\n`, logOf(`{"question":"q","answer":1,"tags": ["a", "b"],"context":{"sentences":[["It rains."]]}}`, ""))
	assert.Regexp(t, `WARN.*only text.* columns=images\n`, logOf(`{"question":"<image>q","answer":1,"images":[{"path":"a.png"}],"video":null}`, ""))
	assert.Regexp(t, `WARN.*assistant's turn`, logOf(`{"prompt":[{"role":"user","content":"q"},{"role":"assistant","content":"1"}],"answer":1}`, ""))
	assert.NotContains(t, logOf(`{"info":{"q":"How many?"},"answer":1,"extra_info":{"answer":"It is 1."}}`, "{info.q}"), "WARN")
	twins := logOf("problem,question,solution,answer\nq r,q r,So it is 1.,1", "")
	assert.Contains(t, twins, `used="prompt=question answer=answer" passed_over="problem solution"`)
	assert.NotContains(t, twins, "WARN")
}

func TestBadRowsAreCountedOrSkipped(t *testing.T) {
	for text, lines := range map[string][3]int{
		head + "q,1,2\nq,1\nq,\nq\nq,1": {2, 4, 5},
		"{}\n" + goodRow + "\n" + `{"question":"q",` + "\n" + `{"question":"q","answer":NaN}` + "\n\n" + goodRow: {1, 3, 4},
	} {
		_, err := parse(text, envcore.TaskSpec{}, Options{})
		assert.ErrorContains(t, err, "3 of 5 rows can't be loaded: --skip-bad-tasks")

		var log strings.Builder
		tasks, err := parse(text, envcore.TaskSpec{}, Options{SkipBad: true, Logger: logTo(&log)})
		require.NoError(t, err)
		assert.Equal(t, []envcore.Task{{Prompt: "q", Answer: "1"}, {Prompt: "q", Answer: "1"}}, tasks)
		for _, line := range lines {
			assert.Regexp(t, fmt.Sprintf(`skipped a bad row" at="?f:%d\b`, line), log.String())
		}
	}
	_, err := parse("{}", envcore.TaskSpec{}, Options{SkipBad: true})
	assert.ErrorContains(t, err, "would leave none")
}

var takesChoices = envcore.TaskSpec{Optional: []string{"choices"}}

func TestChoicesInEveryLayout(t *testing.T) {
	want := []envcore.Task{{Prompt: "q\n\nA. x\nB. y\nC. z", Answer: "B", Choices: []string{"x", "y", "z"}}}
	for _, rest := range []string{
		`"choices":["x","y","z"],"answer":"b"`,
		`"choices":["x","y","z"],"target":"(B)"`,
		`"choices":["x","y","z"],"answer":" y"`,
		`"options":["A)x","B) y","C)z"],"correct":"B"`,
		`"options":["A)A)x","B)B)y","C)C)z"],"answer":"B)B)y"`,
		`"options":["x","y","z"],"answer":"B","answer_index":1`,
		`"options":{"A":"x","B":"y","C":"z","D":null},"answer":"y","answer_idx":"B"`,
		`"choices":{"text":["x","y","z"],"label":["A","B","C"]},"answerKey":"B"`,
		`"choices":{"text":["x","y","z"],"label":["1","2","3"]},"answerKey":"2"`,
		`"choices":[{"text":"x","label":"F"},{"text":"y","label":"G"},{"text":"z","label":"H"}],"answerKey":"G"`,
	} {
		tasks, err := parse(`{"question":"q",`+rest+`}`, takesChoices, Options{})
		assert.NoError(t, err, rest)
		assert.Equal(t, want, tasks, rest)
	}
	tasks, err := parse("question,options,correct\n"+`q,"[""x"", ""y"", ""z""]",B`, takesChoices, Options{})
	require.NoError(t, err)
	assert.Equal(t, want, tasks)

	tasks, err = parse(`{"prompt":[{"role":"user","content":"q"}],"choices":["x","y","z"],"answer":"B"}`, takesChoices, Options{})
	require.NoError(t, err)
	want[0].Messages = chatOf("user", want[0].Prompt)
	assert.Equal(t, want, tasks)

	tasks, err = parse(`{"question":"q","answer":1,"options":["x","y"]}`, takesChoices, Options{Rule: taskrow.Rule{Columns: map[string]string{"choices": ""}}})
	require.NoError(t, err)
	assert.Equal(t, []envcore.Task{{Prompt: "q", Answer: "1"}}, tasks)
}

func TestARowWithoutChoicesAmongOthersIsWarnedOf(t *testing.T) {
	var log strings.Builder
	_, err := parse("question,choices,answer\nq,\"[1,2]\",B\nTotal,,17", takesChoices, Options{Logger: logTo(&log)})
	require.NoError(t, err)
	assert.Regexp(t, "WARN.*some have none.*first=f:3", log.String())
}

func TestTheLogSaysHowAnIndexWasCounted(t *testing.T) {
	for answer, want := range map[string]string{"0": "format=index0\n", "2": "format=index1\n"} {
		var log strings.Builder
		_, err := parse(`{"question":"q","choices":["x","y"],"answer":`+answer+"}", takesChoices, Options{Logger: logTo(&log)})
		require.NoError(t, err)
		assert.Contains(t, log.String(), want)
	}
}

func TestAFilesRowsShowWhatItsAnswersMean(t *testing.T) {
	const words, numbers, types = `["x","y","z"],"answer":`, `[2,1,7],"answer":`, `["B","A","O"],"answer":`
	for _, c := range []struct {
		rows         []string
		format, want string
	}{
		{[]string{words + "2", numbers + "1", words + "0.0"}, "", "CBA"},
		{[]string{words + "2", numbers + "2", words + "3"}, "", "BBC"},
		{[]string{numbers + "2", numbers + "7"}, "", "AC"},
		{[]string{words + `"B"`, words + `"z"`, words + "0", `[],"answer":5`}, "", "BCA5"},
		{[]string{types + `"A"`, words + `"B"`}, "", "AB"},
		{[]string{words + "1", words + "2"}, "index1", "AB"},
		{[]string{words + "1", words + "2"}, "", "f:1: row 1: the answer 1 is an index that could count from 0 or from 1: say which with --answer-format index0 or index1"},
		{[]string{words + "0", words + "3"}, "", "others don't: say which with --answer-format"},
		{[]string{numbers + "7", words + "0"}, "", "others don't"},
		{[]string{numbers + "2"}, "", "could be a choice's index or its text"},
		{[]string{types + `"A"`}, "", "could be a choice's letter or its text"},
		{[]string{words + "3"}, "index0", "is not the index0 of exactly one of the 3 choices"},
		{[]string{words + `"D"`}, "", "of exactly one of the 3 choices"},
		{[]string{`["x","x"],"answer":"x"`}, "", "of exactly one of the 2 choices"},
		{[]string{words + `"C","answer_index":0`}, "", `"answer" and "answer_index" could each be the answer`},
		{[]string{`"['x' 'y']","answer":0`}, "", "is not JSON"},
		{[]string{`["fast"],"answer":42`}, "", `not 1: if they are no choices, pass over them with --column choices=""`},
		{[]string{`["x",null],"answer":0`}, "", "a choice must be text"},
	} {
		var text, got string
		for _, row := range c.rows {
			text += `{"question":"q","choices":` + row + "}\n"
		}
		tasks, err := parse(text, takesChoices, Options{Rule: taskrow.Rule{AnswerFormat: c.format}, SkipBad: true})
		if strings.Contains(c.want, " ") {
			assert.ErrorContains(t, err, c.want)
			continue
		}
		for _, task := range tasks {
			got += task.Answer
		}
		assert.NoError(t, err, text)
		assert.Equal(t, c.want, got, text)
	}
}

func TestAChoiceIsRightOrTheFileIsRefused(t *testing.T) {
	choices := rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Fields("0 1 2 3 4 A B C x y")), 2, 4, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"letter", "text", "index0", "index1"}).Draw(t, "format")
		var text string
		var want []string
		for range rapid.IntRange(1, 6).Draw(t, "rows") {
			list := choices.Draw(t, "choices")
			i := rapid.IntRange(0, len(list)-1).Draw(t, "right")
			want = append(want, "ABCD"[i:i+1])
			row, _ := json.Marshal(map[string]any{"question": "q", "choices": list,
				"answer": map[string]any{"letter": "ABCD"[i : i+1], "text": list[i], "index0": i, "index1": i + 1}[format]})
			text += string(row)
		}
		tasks, err := parse(text, takesChoices, Options{})
		if err != nil {
			require.Regexp(t, "--answer-format.*"+format, err.Error())
			tasks, err = parse(text, takesChoices, Options{Rule: taskrow.Rule{AnswerFormat: format}})
		}
		require.NoError(t, err)
		for i, letter := range want {
			require.Equal(t, letter, tasks[i].Answer)
		}
	})
}

func TestPublicFilesOfMathAndChoices(t *testing.T) {
	dir := peer(t, "GYMD_DATASETS")
	math, verl := loadTasks(t, takesChoices, dir, "math500/test.jsonl"), loadTasks(t, takesChoices, dir, "math500/verl.parquet")
	require.Len(t, verl, len(math))
	assert.Equal(t, `\left( 3, \frac{\pi}{2} \right)`, math[0].Answer)
	for i, task := range verl {
		assert.Equal(t, math[i].Answer, task.Answer)
		assert.Equal(t, envcore.Message{Role: "user", Content: math[i].Prompt}, task.Messages[1])
	}
	for _, name := range []string{"choices/mmlu_stem.jsonl", "choices/aqua.jsonl"} {
		tasks := loadTasks(t, takesChoices, dir, name)
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
			var row struct {
				Choices, Options []string
				Answer           int
				Correct          string
			}
			require.NoError(t, json.Unmarshal([]byte(line), &row))
			if row.Correct != "" {
				row.Choices, row.Answer = row.Options, int(row.Correct[0]-'A')
			}
			letter, right := "ABCDE"[row.Answer:][:1], tasks[i].Choices[row.Answer]
			assert.Equal(t, letter, tasks[i].Answer)
			assert.True(t, strings.HasSuffix(row.Choices[row.Answer], right) && !strings.HasPrefix(right, letter+")"), right)
			assert.Contains(t, tasks[i].Prompt, "\n"+letter+". "+right)
		}
	}
}

func TestAPromptMayNotHoldANestedAnswer(t *testing.T) {
	const row = `{"question":"2+2?","reward_model":{"style":"rule","ground_truth":"4"}}`
	for _, template := range []string{"{question} {reward_model.ground_truth}", "{question} {Reward_Model.GroundTruth}", "{question} {reward_model}"} {
		_, err := parse(row, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Template: template}})
		assert.ErrorContains(t, err, "would be both the prompt and the answer", template)
	}
	_, err := parse(row, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Columns: map[string]string{"prompt": "reward_model.ground_truth"}}})
	assert.ErrorContains(t, err, "would be both the prompt and the answer")

	tasks, err := parse(row, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Template: "{question} ({reward_model.style})"}})
	require.NoError(t, err)
	assert.Equal(t, []envcore.Task{{Prompt: "2+2? (rule)", Answer: "4"}}, tasks)
	tasks, err = parse(`{"d":{"x":"2+2?","X":"4"}}`, envcore.TaskSpec{}, Options{Rule: taskrow.Rule{Columns: map[string]string{"prompt": "d.x", "answer": "d.X"}}})
	require.NoError(t, err)
	assert.Equal(t, []envcore.Task{{Prompt: "2+2?", Answer: "4"}}, tasks)
}
