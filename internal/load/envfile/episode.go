package envfile

import (
	"fmt"
	"slices"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

// This file fits the tasks and their tools to servers that have reset_tool or controls_episode.

func (f *file) serverControlsEpisode() bool {
	return slices.ContainsFunc(f.servers, func(s server) bool { return s.ControlsEpisode })
}

// needResetFields has the tasks keep each column that a reset tool has a parameter for.
// They are optional, since a parameter may have a default or come from a reset's options.
func (l *loader) needResetFields() {
	for _, s := range l.servers {
		if s.ResetTool == "" {
			continue
		}
		tool := serverTool{s.entry.get("reset_tool"), s.Label, s.ResetTool}
		for _, name := range signatureOf(l.schemaOf(tool)).Names {
			if name == "task_index" { // as an option it may be missing, and the server would pose another task than gymd has picked
				l.needs.add(name)
			} else if name != "seed" && name != taskrow.Prompt && !slices.Contains(l.needs.fields, name) {
				l.needs.optional = append(l.needs.optional, name)
			}
		}
	}
}

// toolsForTasks returns get_task and submit. Where a server ends the episode and no reward waits for
// an answer, submit is left out, as it would only be a way to leave a game that is going badly.
func (l *loader) toolsForTasks() []envcore.ToolDef {
	tools := slices.Clone(taskTools)
	readsSubmit := slices.ContainsFunc(l.toolRefs, func(ref toolRef) bool { return ref.tool == submitTool })
	if l.serverControlsEpisode() && !readsSubmit && !l.reward.final {
		tools = slices.DeleteFunc(tools, isNamed(submitTool))
	}
	for _, s := range l.servers {
		for _, mounted := range *driver.Reveal(l.mount) {
			if mounted.Label != s.Label {
				continue
			}
			if slices.ContainsFunc(tools, isNamed(mounted.OfferedAs)) {
				s.failAt(s.entry.get("unprefixed"), fmt.Sprintf("tool %q can't be offered: tasks bring one of that name", mounted.Name))
			}
			if mounted.Name == s.ResetTool { // so that it is called even if the agent has no mounted tool
				driver.Reveal(&tools[0]).Pool = mounted.Pool
			}
		}
	}
	return tools
}

// checkServers finds what is wrong with a server only because of the rest of the file, such as a reset tool that no reset would call.
func (l *loader) checkServers(tools []envcore.ToolDef) {
	for _, s := range l.servers {
		switch {
		case len(s.ForwardHeaders) > 0 && len(l.mount.Tools()) == 0:
			s.failAt(s.entry.get("forward_headers"), "headers are passed on only if the agent has a mounted tool")
		case s.ResetTool == "":
		case len(tools) == 0:
			s.failAt(s.entry.get("reset_tool"), "the agent would have none of the servers' tools: allow some, or add tasks")
		case slices.ContainsFunc(l.graderTools, func(t serverTool) bool { return t.label == s.Label && t.name == s.ResetTool }):
			s.failAt(s.entry.get("reset_tool"), "the same tool can't give the reward")
		}
	}
}
