package hosted

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// withTask returns a reset's options with the fields that [Config.ResetWith] names, in place of those that chose the task.
func (c *Config) withTask(ctx context.Context, options []byte) ([]byte, error) {
	merged := map[string]any{}
	if !jsonx.Absent(options) {
		_ = jsonx.Members(options, func(name, value []byte) { merged[string(name)] = json.RawMessage(value) }) // they have been checked
	}
	for _, name := range []string{"task", "task_index", "split"} {
		delete(merged, name)
	}
	task := envcore.CurrentTask(ctx)
	for keyword, field := range c.ResetWith {
		switch {
		case field == "prompt":
			merged[keyword] = task.Prompt
		case field == "answer":
			merged[keyword] = task.Answer
		case field == "choices" && task.Choices != nil:
			merged[keyword] = task.Choices
		default:
			merged[keyword] = task.Fields[field]
		}
	}
	return jsonx.Marshal(merged)
}

// checkTaskTaken returns a fault if reset has dropped a field, since it would then pose another problem than the one graded.
func (c *Config) checkTaskTaken(used []string) error {
	for keyword := range c.ResetWith {
		if !slices.Contains(used, keyword) {
			return envcore.Fault(fmt.Errorf("reset_with names %s, and the environment's reset has no such argument", keyword))
		}
	}
	return nil
}
