package codegen

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/gymd-dev/gymd/envcore"
)

var (
	//go:embed python/gymd_install.py
	bootSource string
	//go:embed python/gymd_plain.py
	plainSource string
	//go:embed python/gymd_solution.py
	solutionSource string
	//go:embed python/gymd_candidate.py
	candidateSource string
	//go:embed python/gymd_tests.py
	testsSource string
)

// loadCode holds nothing of the task that the agent has not seen.
func loadCode(task envcore.Task, solution string) string {
	return install("gymd_candidate", candidateSource) + fmt.Sprintf("result = gymd_candidate.load(%q, %q, %q)",
		task.Prompt, task.Fields[entryPointField], solution)
}

// answerCode follows loadCode. It fetches the call, since an interpreter keeps the text of all its programs.
const answerCode = "result = gymd_candidate.answer(ask(''))"

func testsCode(task envcore.Task) string {
	return install("gymd_tests", testsSource) + fmt.Sprintf("result = gymd_tests.run(ask, %q, %q, %q, %q)",
		task.Prompt, task.Fields[entryPointField], task.Fields[referenceField], task.Fields[testField])
}

// install returns code that imports a module, after those that both sides share.
// Python reads what %q makes of UTF-8 as Go does.
func install(name, source string) string {
	return bootSource + fmt.Sprintf("install('gymd_plain', %q)\ninstall('gymd_solution', %q)\ninstall(%q, %q)\nimport %s\n",
		plainSource, solutionSource, name, source, name)
}

// withAsk returns a program whose code can call ask(question), from a string to a string.
// An error from reply ends the program.
func withAsk(code string, reply func(question string) (string, error)) envcore.Program {
	return envcore.Program{
		Code: code,
		Functions: []envcore.Function{{
			ToolInfo:   envcore.ToolInfo{Name: "ask"},
			Identifier: "ask",
			Parameters: []envcore.Parameter{{Field: "question", Identifier: "question"}},
		}},
		Call: func(name string, arguments json.RawMessage) (json.RawMessage, error) {
			var in struct{ Question string }
			if name != "ask" || json.Unmarshal(arguments, &in) != nil {
				return nil, &envcore.ToolError{Type: envcore.ToolNotFound, Message: "there are no tools here"}
			}
			text, err := reply(in.Question)
			if err != nil {
				return nil, err
			}
			return json.Marshal(text)
		},
	}
}
