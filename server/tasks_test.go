package server_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

func withQuizTasks(s *envcore.Spec) {
	split := func(name string, n int) envcore.Split {
		return envcore.Split{Name: name, Len: n, Task: func(i int) envcore.Task {
			return envcore.Task{Prompt: fmt.Sprintf("%s \"%d\"", name, i), Answer: "hidden", Fields: map[string]string{"test": "hidden"}}
		}}
	}
	s.Name = "quiz"
	s.Tasks = &envcore.TaskSpec{Fields: []string{"answer", "test"}, Splits: []envcore.Split{split("train", 5000), split("test", 3), split("hard", 1)}}
}

// The replies are compared whole, so no answer or hidden field can be in them.
func TestTaskRoutesListOnlyPrompts(t *testing.T) {
	r := start(t, server.Config{}, withQuizTasks)
	task := func(i int) string {
		return fmt.Sprintf(`{"split":"test","task_index":%d,"prompt":"test \"%[1]d\""}`, i)
	}
	for _, c := range []struct{ line, body, want string }{
		{"GET /list_environments", "", `["quiz","echo"]`},
		{"GET /quiz/splits", "", `[{"name":"train","type":"train"},{"name":"test","type":"test"},{"name":"hard","type":"validation"}]`},
		{"POST /quiz/num_tasks", `{"split":"test"}`, `{"num_tasks":3}`},
		{"POST /num_tasks", `{}`, `{"num_tasks":5000}`},
		{"POST /num_tasks", ``, `{"num_tasks":5000}`},
		{"POST /quiz/task", `{"split":"test","index":2}`, `{"task":` + task(2) + `}`},
		{"POST /quiz/tasks", `{"split":"test"}`, `{"env_name":"quiz","tasks":[` + task(0) + "," + task(1) + "," + task(2) + `]}`},
		{"POST /quiz/task_range", `{"split":"test","start":1,"stop":99}`, `{"tasks":[` + task(1) + "," + task(2) + `]}`},
		{"POST /quiz/task_range", `{"split":"test","start":null,"stop":-2}`, `{"tasks":[` + task(0) + `]}`},
		{"POST /quiz/task_range", `{"split":"test","start":-99,"stop":1}`, `{"tasks":[` + task(0) + `]}`},
		{"POST /quiz/task_range", `{"split":"test","start":2,"stop":1}`, `{"tasks":[]}`},
	} {
		res := r.request(c.line, c.body)
		assert.Equal(t, 200, res.status, c)
		assert.JSONEq(t, c.want, string(res.doc), c)
	}
}

func TestAListedChatHasItsMessages(t *testing.T) {
	r := start(t, server.Config{}, func(s *envcore.Spec) {
		chat := envcore.Task{Prompt: "q", Answer: "hidden", Messages: []envcore.Message{{Role: "user", Content: "q"}}}
		s.Tasks = &envcore.TaskSpec{Splits: []envcore.Split{envcore.SplitOf("train", []envcore.Task{chat})}}
	})
	assert.JSONEq(t, `{"task":{"split":"train","task_index":0,"prompt":"q","messages":[{"role":"user","content":"q"}]}}`,
		string(r.request("POST /task", `{"index":0}`).doc))
}

func TestTaskRoutesRefuse(t *testing.T) {
	r := start(t, server.Config{}, withQuizTasks)
	for _, c := range []struct {
		line, body string
		status     int
		want       string
	}{
		{"GET /chess/splits", "", 404, "no such route"},
		{"GET /echo/splits", "", 501, "echo has no tasks"},
		{"POST /echo/tasks", `{"split":"train"}`, 501, "echo has no tasks"},
		{"POST /quiz/task", `{"split":"test","index":3}`, 400, "0 to 2"},
		{"POST /quiz/task", `{"split":"test","index":-1}`, 400, "0 to 2"},
		{"POST /quiz/tasks", `{"split":"dev"}`, 400, "hard"},
		{"POST /quiz/task", `{"split":"test"}`, 422, "index"},
		{"POST /quiz/task_range", `{"end":2}`, 422, "end"},
		{"POST /quiz/tasks", `{"split":`, 422, "ends too soon"},
	} {
		res := r.request(c.line, c.body)
		assert.Equal(t, c.status, res.status, c)
		assert.Contains(t, res.doc, c.want, c)
	}
}

func TestProductionServesNoTasks(t *testing.T) {
	r := start(t, server.Config{Mode: envcore.Production}, withQuizTasks)
	for _, line := range []string{"GET /list_environments", "GET /quiz/splits", "POST /tasks", "POST /num_tasks", "POST /task", "POST /task_range"} {
		assert.Equal(t, 404, r.request(line, "").status, line)
	}
}

func TestATaskFromALongListingResetsAsItIs(t *testing.T) {
	r := start(t, server.Config{}, withQuizTasks)
	var listing struct{ Tasks []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(r.request("POST /tasks", `{}`).doc), &listing))
	require.Len(t, listing.Tasks, 5000)

	reply := r.dial("/ws").ask(`{"type":"reset","data":` + string(listing.Tasks[4321]) + `}`)
	assert.Contains(t, reply, `"prompt":"train \"4321\""`)
	assert.NotContains(t, reply, "hidden")
}
