package envfile_test

import (
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/load/envfile"
)

func TestIsPath(t *testing.T) {
	for arg, want := range map[string]bool{"a.yaml": true, "x:1/A.YML": true, "echo": false, "yaml": false, "http://127.0.0.1/a.yaml": false} {
		assert.Equal(t, want, envfile.IsPath(arg), arg)
	}
}

func TestEverySpellingOfAFileMeansTheSame(t *testing.T) {
	const plain = "description: Café\nversion: 1.10\ntasks: tasks.jsonl\nmax_steps: 010\nreplayable: true\nreward: {sum: [{match: exact, weight: 2}, {match: exact, weight: 3}]}\n"
	wide := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		plain, "\ufeff" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), string(wide), "# A note\n---\n" + plain + "...\n", plain + "---\n",
		strings.NewReplacer("[{", "[&one {", "{match: exact, weight: 3}", "{weight: 3, <<: *one}").Replace(plain),
		`{"description":"Caf\u00e9","version":"1.10","tasks":["tasks.jsonl"],"max_steps":10,"replayable":true,"reward":{"match":"exact","weight":5e0}}`,
	} {
		kind := load(t, text)
		spec := kind.Spec()
		assert.Equal(t, []any{"env", "Café", "1.10", 10, true}, []any{spec.Name, spec.Description, spec.Version, spec.MaxSteps, spec.Replayable}, text)
		assert.Equal(t, 5.0, score(t, kind, "Lima"), text)
	}
}

const (
	withTasks  = "tasks: tasks.jsonl\n"
	withRemote = "mcp_servers:\n- server_label: a\n  server_url: never-dialled\n"
	withLocal  = "mcp_servers:\n- server_label: a\n  command: [never-started]\n"
)

// mistakes has files that are refused before any server starts, and what follows env.yaml: in the error.
var mistakes = [][2]string{
	{"# nothing", "1: the file is empty"},
	{"- a", "1: the file must be a map"},
	{"name: a", "1: there would be no tools"},
	{"```yaml", "1: not valid YAML"},
	{"tasks:\n\tfiles: a", "2: not valid YAML: indent with spaces"},
	{"name: a\ndescription: Caf\xe9 x", "2: the text is not UTF-8"},
	{"name: a\ntasks: *b", "2: not valid YAML: no earlier anchor"},
	{"mcp_servers:\n- server_label: a\n  command: [a, ${EPISODE_DIR}]", "3: not valid YAML: inside [...] or {...}, a variable needs quotes"},
	{"tasks:\n  files: sums.csv\n  columns: {anwser: gold}", `3: nothing reads the field "anwser"`},
	{withTasks + "---\nname: b", "2: a second document"},
	{withTasks + "max_step: 3", `2: unknown key "max_step" in the file: use name, `},
	{withTasks + "\ntasks: b", `3: the key "tasks" is already on line 1`},
	{withTasks + "name: my env", "2: the name"},
	{withTasks + "name: [a]", "2: name must be text"},
	{withTasks + "name: !env NAME", "2: name has a YAML tag"},
	{withTasks + "max_steps: 0", "2: max_steps must be a whole number from 1"},
	{withTasks + "max_steps: 2.5", "2: max_steps must be a whole number"},
	{withTasks + "replayable: maybe", "2: replayable must be true or false"},
	{"tasks: absent.csv", "1: tasks: open "},
	{"tasks: []", "1: tasks must be a path"},
	{"tasks: {train: a.csv}", `1: unknown key "train" in tasks`},
	{"tasks: {splits: {a: b}, split_column: c}", "1: split_column goes with files"},
	{"tasks: {files: sums.csv, encoding: klingon}", "1: tasks: unknown tasks.encoding"},

	{withTasks + "reward:", "2: reward is empty"},
	{withTasks + "reward: {weight: 1}", "2: reward needs match, called"},
	{withTasks + "reward: {match: fuzzy}", "2: match must be exact, numeric, math, choice or regex"},
	{withTasks + "reward:\n  match: exact\n  called: submit", "4: match and called don't go together"},
	{withTasks + "reward:\n  match: exact\n  tolerance: 1", "4: tolerance goes only with match: numeric"},
	{withTasks + "reward: {match: exact, timeout: 1}", "2: timeout doesn't go with match"},
	{withTasks + "reward: {match: numeric, tolerance: -1}", "2: tolerance must be at least 0"},
	{withTasks + "reward: {match: regex, pattern: (}", "2: pattern: error parsing"},
	{withTasks + "reward: {match: regex}", "2: reward needs pattern"},
	{withTasks + "reward: {match: exact, weight: .nan}", "2: weight must be a number"},
	{withTasks + "reward: {match: exact, weight: 0,5}", `2: unknown key "5"`},
	{withTasks + "reward: {match: exact, discount: 2}", "2: discount must be from 0 to 1"},
	{withTasks + "reward: {failed_call: false}", "2: failed_call must be true"},
	{withTasks + "reward: {failed_call: true, discount: 0.9}", "2: under discount"},
	{withTasks + "reward: {sequence: [{match: exact}, {failed_call: true}]}", "2: in a sequence with a final part"},
	{withTasks + "reward: {sum: []}", "2: sum must be a list of at least one"},
	{withTasks + "reward: &r {sum: [*r, *r, *r]}", "2: the file is too large or too deep"},
	{withTasks + "reward: &r {<<: [*r, *r, *r]}", "2: the file is too large or too deep"},
	{withTasks + "reward: {called: sumbit}", `2: the agent has no tool "sumbit"`},
	{withTasks + "reward: {match: exact, answer_from: {tool: submit, argument: text}}", `2: submit has no argument "text"`},
	{withTasks + "reward: {python: r.py}", "2: python must be FILE:FUNCTION"},
	{withTasks + "reward: {python: absent.py:f}", "2: absent.py:f: open "},
	{withTasks + "reward: {python: sums.csv:f, interpreter: ./absent}", "2: sums.csv:f: fork/exec ./absent"},
	{withTasks + "reward: {tool: grade}", "2: tool must be LABEL__TOOL"},
	{withTasks + "reward: {judge: {base_url: here, model: m, criteria: c}}", "2: judge: base_url must be an http"},
	{withTasks + "reward: {sum: [{judge: {base_url: u, model: m, criteria: c}}], weight: -1}", "2: a judge can't have a negative weight"},
	{withLocal + "reward: {called: a__b}", "4: this reward is paid when an episode ends, and none would end"},

	{"mcp_servers: {a: b}", "1: mcp_servers must be a list"},
	{"mcp_servers:\n- server_label: a", "2: a server needs server_url, command or python"},
	{"mcp_servers:\n- command: [a]", "2: a server needs server_label"},
	{"mcp_servers:\n- {server_label: a, command: python3 server.py}", "2: command must be a list"},
	{"mcp_servers:\n- {server_label: a b, command: [a]}", `2: server "a b": server_label: use 1 to 64`},
	{withLocal + "- command: [b]\n  server_label: a", `5: server "a": server_label: another server has this label`},
	{withLocal + "  python: s.py:mcp", "4: command and python don't go together"},
	{withLocal + "  interpreter: python3", "4: interpreter goes with python, not with command"},
	{withLocal + "  server_url: u", "3: server_url and command don't go together"},
	{withLocal + "  type: function", "4: type must be mcp"},
	{withLocal + "  headers: {a: b}", "4: headers goes with server_url"},
	{withLocal + "  allowed_tools:", "4: allowed_tools is empty"},
	{withLocal + "  allowed_tools: {}", "4: allowed_tools must be a map with tool_names"},
	{withLocal + "  require_approval: true", "4: require_approval must be always or never"},
	{withLocal + "  shared: true\n  pool_size: 2", `5: server "a": pool_size: a server that is shared`},
	{withLocal + "  episode_files: .", `4: server "a": episode_files: the copy is made in ${EPISODE_DIR}`},
	{withLocal + "  env:\n    A: x${GYMD_TEST_UNSET}", "5: the variable GYMD_TEST_UNSET is not set"},
	{withLocal + "  env:\n    A: ${B:-c}", "5: A has a ${ that is not a ${NAME}"},
	{withLocal + "  allowed_tools: [grade]\nmax_steps: 1\nreward: {tool: grade}", "6: grade gives the reward, so the agent must not have it"},
	{withRemote + "  env: {a: b}", "4: env goes with command"},
	{withRemote + "  headers:\n    A: ${EPISODE_DIR}", "5: ${EPISODE_DIR} works only in"},
	{withRemote + "  headers:\n    a: b\n    host: c", `6: server "a": headers: Host belongs to the connection`},
	{withRemote + "  headers: {authorization: b}\n  authorization: c", `5: the header "Authorization" is given twice`},
	{withRemote + "  authorization: Bearer c", "4: authorization must be a bare token"},
}

func TestAMistakeStopsTheStartWithItsLine(t *testing.T) {
	for _, m := range mistakes {
		assert.Contains(t, refusal(t, m[0]), "env.yaml:"+m[1], m[0])
	}
}

func TestAllMistakesOfTheTextAreShownAtOnce(t *testing.T) {
	assert.Regexp(t, `:1: max_steps.*\n.*:2: unknown key.*\n.*:3: tasks is empty.*$`, refusal(t, "max_steps: x\ncolour: red\ntasks:"))
}

func FuzzParse(f *testing.F) {
	for _, m := range mistakes {
		f.Add([]byte(m[0]))
	}
	example, err := os.ReadFile("../../../examples/memory/env.yaml")
	require.NoError(f, err)
	f.Add(example)
	f.Add([]byte(`{"mcpServers": {"a b": {"command": "npx", "args": ["${env:A}", "${B:-c}"], "tools": ["*"]}}} // a comment`))
	f.Fuzz(func(t *testing.T, data []byte) {
		const secret = "\x00the value of a variable"
		for _, path := range []string{"env.yaml", "mcp.json"} {
			_, err := envfile.Parse(path, data, func(name string) (string, bool) { return secret, len(name) < 8 })
			if err != nil {
				require.True(t, strings.HasPrefix(err.Error(), path+":"), err)
				require.NotContains(t, err.Error(), secret)
			}
		}
	})
}
