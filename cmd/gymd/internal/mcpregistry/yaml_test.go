package mcpregistry_test

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/mcpregistry"
)

type entry struct {
	Label       string `yaml:"server_label"`
	Description string `yaml:"server_description"`
	URL         string `yaml:"server_url"`
	Command     []string
	Env         map[string]string
	Headers     map[string]string
}

// entriesOf also checks what must hold of any output.
func entriesOf(t *testing.T, text string) []entry {
	t.Helper()
	require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), "%q", text)
	var file struct {
		Entries []entry `yaml:"mcp_servers"`
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(&file), text)
	labels := map[string]bool{}
	for _, e := range file.Entries {
		require.False(t, labels[e.Label], text)
		labels[e.Label] = true
		for _, value := range slices.AppendSeq(append(e.Command, e.URL), maps.Values(e.Headers)) {
			require.NotContains(t, ownVariable.ReplaceAllString(value, "x"), "${", text)
		}
	}
	return file.Entries
}

var ownVariable = regexp.MustCompile(`\$\{MCP_\w+\}`)

func yamlFor(t *testing.T, server object) string {
	t.Helper()
	whole := object{"name": "com.example/tool", "version": "1.0.0", "description": "A tool."}
	maps.Copy(whole, server)
	found, err := mcpregistry.Search(t.Context(), (&registry{listings: listingsOf(t, whole), pageLen: 1}).start(t), "example", 1)
	require.NoError(t, err)
	return found.YAML()
}

func withPackage(fields object) object {
	p := object{"registryType": "npm", "identifier": "tool", "version": "1.0.0", "transport": object{"type": "stdio"}}
	maps.Copy(p, fields)
	return object{"packages": []object{p}}
}

func withRemote(url string, headers ...object) object {
	return object{"remotes": []object{{"type": "streamable-http", "url": url, "headers": headers}}}
}

func TestEachPackageAndRemoteOfTheLatestVersionBecomesAnEntry(t *testing.T) {
	want, err := os.ReadFile("testdata/entries.yaml")
	require.NoError(t, err)
	for _, lax := range []bool{false, true} {
		reg := &registry{listings: sampleListings(t), pageLen: 2, lax: lax}
		found, err := mcpregistry.Search(t.Context(), reg.start(t), "example", 20)
		require.NoError(t, err)
		assert.Equal(t, string(want), found.YAML())
		assert.Len(t, entriesOf(t, found.YAML()), 6)
	}
}

func TestWhatCannotBeMountedSafelyIsLeftOutWithItsReason(t *testing.T) {
	const url = "https://example.com/mcp"
	for _, tc := range []struct {
		server object
		want   string
	}{
		{withPackage(object{"version": "next"}), "no exact version"},
		{withPackage(object{"version": "^1.0.0"}), "no exact version"},
		{withPackage(object{"registryType": "pypi", "version": "1.x"}), "no exact version"},
		{withPackage(object{"registryType": "oci", "identifier": "team/tool:latest"}), "no exact version"},
		{withPackage(object{"registryType": "oci", "identifier": "example.com:5000/tool", "version": ""}), "no exact version"},
		{withPackage(object{"identifier": "--call=ls"}), "name is not valid"},
		{withPackage(object{"identifier": "someone/repository"}), "name is not valid"},
		{withPackage(object{"registryType": "oci", "identifier": "--privileged"}), "name is not valid"},
		{withPackage(object{"registryBaseUrl": "https://npm.example.com"}), "not on the public index"},
		{withPackage(object{"transport": object{"type": "sse", "url": url}}), "doesn't use stdio"},
		{withPackage(object{"environmentVariables": []object{{"name": "A=B", "isRequired": true}}}), "can't be the name"},
		{withPackage(object{"packageArguments": []object{{"type": "positional", "value": "\x00HOME}"}}}), "NUL"},
		{withPackage(object{"packageArguments": []object{{"type": "named", "name": "${HOME}", "value": "1"}}}), "a ${ of its own"},
		{withRemote("file:///etc/passwd"), "not an http or https"},
		{withRemote(url, object{"name": "X-Key", "default": "${HOME}"}), "a ${ of its own"},
		{withRemote(url, object{"name": "X-Key", "value": "{a}{HOME}", "variables": object{"a": object{"default": "$"}}}), "a ${ of its own"},
		{withRemote(url, object{"name": "X-Key", "value": "a\r\nHost: b"}), "control character"},
		{withRemote(url, object{"name": "X-Key", "value": "a"}, object{"name": "x-key", "value": "b"}), "twice"},
	} {
		text := yamlFor(t, tc.server)
		assert.Contains(t, text, tc.want)
		assert.Empty(t, entriesOf(t, text), text)
	}
}

func TestAListingCannotAskForAVariableThatWasSetForSomethingElse(t *testing.T) {
	remote := entriesOf(t, yamlFor(t, withRemote("https://example.com/${HOME}",
		object{"name": "GITHUB_TOKEN", "isRequired": true},
		object{"name": "Authorization", "value": "Bearer {api_key}", "isRequired": true, "isSecret": true})))[0]
	assert.Equal(t, "https://example.com/${MCP_TOOL_HOME}", remote.URL)
	assert.Equal(t, map[string]string{"GITHUB_TOKEN": "${MCP_TOOL_GITHUB_TOKEN}", "Authorization": "Bearer ${MCP_TOOL_API_KEY}"}, remote.Headers)

	local := entriesOf(t, yamlFor(t, withPackage(object{"environmentVariables": []object{{"name": "GYMD_TOKEN", "isRequired": true}}})))[0]
	assert.Equal(t, map[string]string{"GYMD_TOKEN": "${MCP_TOOL_GYMD_TOKEN}"}, local.Env)
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{
		"null", "No", "1e3", "~", "- a", "a: b # c", `"'\`, "*a &b !c", "[a, b]", "%YAML", "é 表 🙂",
		"a\n  - server_label: added\n---\n", "\x1b]0;title\a\x7f", "\u0085\u2028\u202e\ufeff\U000e0041",
	} {
		server := withPackage(object{
			"packageArguments":     []object{{"type": "positional", "value": text}, {"type": "named", "name": text}},
			"environmentVariables": []object{{"name": "NULL", "value": text}, {"name": "KEY", "isRequired": true, "description": text}},
		})
		maps.Copy(server, object{"name": "com.example/" + text, "version": text, "description": text, "repository": object{"url": text}})
		entries := entriesOf(t, yamlFor(t, server))
		require.Len(t, entries, 1)
		assert.Equal(t, []string{"npx", "-y", "tool@1.0.0", text}, entries[0].Command)
		assert.Equal(t, map[string]string{"NULL": text, "KEY": "${KEY}"}, entries[0].Env)
		assert.Equal(t, strings.Fields(text), strings.Fields(entries[0].Description))
	}
}

func FuzzPage(f *testing.F) {
	for _, listing := range sampleListings(f) {
		page, err := json.Marshal(object{"servers": []json.RawMessage{listing}})
		require.NoError(f, err)
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		if found, err := mcpregistry.FromPage(page); err == nil {
			entriesOf(t, found.YAML())
		}
	})
}
