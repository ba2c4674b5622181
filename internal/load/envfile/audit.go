package envfile

import (
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
)

// auditCalls returns [envcore.TaskSpec.Audit] for a reward that reads an answer from arguments of
// the tools. It returns nil if the reward reads none, or if a tool needs other arguments too.
func auditCalls(mentions []mention, tools []*mcp.Tool) func(envcore.Task) (reference, empty []envcore.CallToolAction) {
	var forms []answerForm
	for _, tool := range tools {
		form := answerForm{tool.Name, map[string]bool{}}
		for _, m := range mentions {
			if m.tool == tool.Name && m.argument != "" {
				form.takesText[m.argument] = !refusesText(tool.InputSchema, m.argument)
			}
		}
		isOther := func(name string) bool { _, read := form.takesText[name]; return !read }
		switch {
		case len(form.takesText) == 0:
		case slices.ContainsFunc(signatureOf(tool.InputSchema).Required, isOther):
			return nil
		case tool.Name == submitTool: // it ends the episode, so it comes last
			forms = append(forms, form)
		default:
			forms = slices.Insert(forms, 0, form)
		}
	}
	if forms == nil {
		return nil
	}
	return func(task envcore.Task) (reference, empty []envcore.CallToolAction) {
		for _, form := range forms {
			if empty = append(empty, form.call("")); task.Answer != "" {
				reference = append(reference, form.call(task.Answer))
			}
		}
		return reference, empty
	}
}

// An answerForm is a tool, with the arguments in which the reward looks for an answer.
type answerForm struct {
	tool      string
	takesText map[string]bool
}

func (f answerForm) call(answer string) envcore.CallToolAction {
	arguments := map[string]any{}
	for name, takesText := range f.takesText {
		if arguments[name] = answer; !takesText && json.Valid([]byte(answer)) {
			arguments[name] = json.RawMessage(answer)
		}
	}
	return envcore.CallToolAction{ToolName: f.tool, Arguments: arguments}
}

// alsoReads names what the reward reads beside an answer, if anything.
func (l *loader) alsoReads() string {
	for _, m := range l.mentions {
		if m.argument == "" && m.tool != submitTool {
			return "whether " + m.tool + " was called"
		}
	}
	if l.readsEpisode || (l.reward != nil && l.reward.judged) {
		return "the episode's steps or a server's state"
	}
	return ""
}
