package envcore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Task is one problem. Only its prompt is ever listed or shown.
type Task struct {
	Prompt string `json:"prompt"`
	Answer string `json:"answer,omitempty"`

	// Messages is set if the prompt is a chat. Prompt then holds the same as plain text.
	Messages []Message `json:"messages,omitempty"`

	// Choices is set if the task is multiple choice. The prompt then shows them under
	// the letters A, B and so on, and Answer is the right one's letter.
	Choices []string `json:"choices,omitempty"`

	// Fields holds the others that the [TaskSpec] names, such as hidden tests.
	// A list or an object is held as JSON.
	Fields map[string]string `json:"fields,omitempty"`
}

// A Message is one turn of a chat prompt.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// A Split is a named list of tasks, such as "train".
type Split struct {
	Name string
	Len  int

	// Task returns the task at an index below Len. It must always return the same one,
	// and be safe for concurrent use.
	Task func(index int) Task
}

// SplitOf returns a split that holds the given tasks.
func SplitOf(name string, tasks []Task) Split {
	return Split{Name: name, Len: len(tasks), Task: func(i int) Task { return tasks[i] }}
}

// A TaskSpec says that each episode has a task, which the session picks at reset.
type TaskSpec struct {
	// Splits are the tasks that come with the environment. The first is the default.
	Splits []Split

	// Fields are what a task from a file or a reset must have beside its prompt.
	// "answer" goes to [Task.Answer]. Nil means just "answer".
	Fields []string

	// Optional are the fields that such a task may have. One that is missing, empty or null is
	// left out. "choices" goes to [Task.Choices], from a column named choices or options.
	Optional []string

	// Prepare is optional. It completes a task from a file or a reset, before Check.
	Prepare func(*Task) error

	// Check is optional. It refuses a task from a file or a reset that could not be graded.
	Check func(Task) error

	// Audit is optional, and serves gymd check. It returns the calls that hand in the task's own
	// reference, which should earn a reward, and those that hand in an empty answer, which should not.
	// reference is nil if the task has none.
	Audit func(Task) (reference, empty []CallToolAction)

	hiddenRules //nolint:unused // the linter does not follow Reveal
}

func checkSplits(splits []Split) error {
	if len(splits) == 0 {
		return errors.New("there must be a split of tasks")
	}
	for i, split := range splits {
		switch {
		case !kindName.MatchString(split.Name):
			return fmt.Errorf("split %q: a name must be 1 to 64 letters, digits, _ or -", split.Name)
		case split.Len <= 0 || split.Task == nil:
			return fmt.Errorf("split %q has no tasks", split.Name)
		case slices.ContainsFunc(splits[:i], func(s Split) bool { return s.Name == split.Name }):
			return fmt.Errorf("two splits are named %q", split.Name)
		}
	}
	return nil
}

// WithSplits returns the kind with other tasks in place of its own.
func (k *Kind) WithSplits(splits ...Split) (*Kind, error) {
	if k.spec.Tasks == nil {
		return nil, fmt.Errorf("environment %q takes no tasks", k.spec.Name)
	}
	if err := checkSplits(splits); err != nil {
		return nil, err
	}
	other, tasks := *k, *k.spec.Tasks
	tasks.Splits, other.spec.Tasks = splits, &tasks
	return &other, nil
}

// Split returns the split of the given name, or the first if the name is empty.
// The error names the splits that there are.
func (t *TaskSpec) Split(name string) (Split, error) {
	var names []string
	for _, split := range t.Splits {
		if name == "" || name == split.Name {
			return split, nil
		}
		names = append(names, split.Name)
	}
	return Split{}, Invalid("split", fmt.Sprintf("there is no split %.64q; the splits are %q", name, names))
}

// CurrentTask returns the task of the episode that ctx belongs to, from its Reset on.
// It is the zero Task if the environment has none.
func CurrentTask(ctx context.Context) Task { return running(ctx).Task() }

// TaskTool returns the tool get_task(), which gives an agent the prompt of the episode's task.
func TaskTool(opts ...ToolOption) ToolDef {
	return Tool("get_task", "Read the task.", func(_ any, ctx context.Context, _ Empty) (string, error) {
		return CurrentTask(ctx).Prompt, nil
	}, append([]ToolOption{Annotate(mcp.ToolAnnotations{ReadOnlyHint: true})}, opts...)...)
}
