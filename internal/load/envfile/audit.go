package envfile

import (
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
)

// auditCalls returns [envcore.TaskSpec.Audit] for a reward that reads an answer from arguments of
// the tools. It returns nil if the reward reads none, or if a tool needs other arguments too.
func auditCalls(toolRefs []toolRef, tools []*mcp.Tool) func(envcore.Task) (reference, empty []envcore.CallToolAction) {
	var answerTools []answerTool
	for _, tool := range tools {
		t := answerTool{tool.Name, map[string]bool{}}
		for _, ref := range toolRefs {
			if ref.tool == tool.Name && ref.argument != "" {
				t.takesText[ref.argument] = !refusesText(tool.InputSchema, ref.argument)
			}
		}
		isOther := func(name string) bool { _, read := t.takesText[name]; return !read }
		switch {
		case len(t.takesText) == 0:
		case slices.ContainsFunc(signatureOf(tool.InputSchema).Required, isOther):
			return nil
		case tool.Name == submitTool: // it ends the episode, so it comes last
			answerTools = append(answerTools, t)
		default:
			answerTools = slices.Insert(answerTools, 0, t)
		}
	}
	if answerTools == nil {
		return nil
	}
	return func(task envcore.Task) (reference, empty []envcore.CallToolAction) {
		for _, t := range answerTools {
			if empty = append(empty, t.call("")); task.Answer != "" {
				reference = append(reference, t.call(task.Answer))
			}
		}
		return reference, empty
	}
}

// An answerTool is a tool, with the arguments in which the reward looks for an answer.
type answerTool struct {
	tool      string
	takesText map[string]bool
}

func (t answerTool) call(answer string) envcore.CallToolAction {
	arguments := map[string]any{}
	for name, takesText := range t.takesText {
		if arguments[name] = answer; !takesText && json.Valid([]byte(answer)) {
			arguments[name] = json.RawMessage(answer)
		}
	}
	return envcore.CallToolAction{ToolName: t.tool, Arguments: arguments}
}

// alsoReads names what the reward reads beside an answer, if anything.
func (l *loader) alsoReads() string {
	for _, ref := range l.toolRefs {
		if ref.argument == "" && ref.tool != submitTool {
			return "whether " + ref.tool + " was called"
		}
	}
	if l.readsEpisode || l.reward.judged {
		return "the episode's steps or a server's state"
	}
	return ""
}
