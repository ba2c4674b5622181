package mcpregistry_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func positional(words string) (inputs []object) {
	for word := range strings.FieldsSeq(words) {
		inputs = append(inputs, object{"type": "positional", "value": word})
	}
	return inputs
}

func named(name string, fields ...any) []object {
	in := object{"type": "named", "name": name}
	for i := 0; i < len(fields); i += 2 {
		in[fields[i].(string)] = fields[i+1]
	}
	return []object{in}
}

func TestEachWayToListArgumentsGivesACommandThatStarts(t *testing.T) {
	const image = "example.com/tool:1.0"
	for _, c := range []struct {
		registry     string
		runtime, own []object
		want         string
	}{
		{"pypi", named("--from", "value", "tool[mcp]"), positional("mcp"), "uvx --from tool[mcp]==1.0.0 tool mcp"},
		{"pypi", named("--from", "value", "Tool==0.9"), positional("tool-mcp serve"), "uvx --from tool==1.0.0 tool-mcp serve"},
		{"pypi", append(named("--from", "value", "tool"), positional("server --stdio")...), nil, "uvx --from tool==1.0.0 server --stdio"},
		{"pypi", positional("--python 3.12 --from"), positional("server"), "uvx --python 3.12 --from tool==1.0.0 server"},
		{"pypi", named("--from", "description", "The package"), positional("server"), "uvx --from tool==1.0.0 server"},
		{"pypi", append(named("--from"), named("--python", "value", "3.12")...), nil, "uvx --python 3.12 --from tool==1.0.0 tool"},
		{"pypi", positional("--from=tool[a,b]>=1"), nil, "uvx --from tool[a,b]==1.0.0 tool"},
		{"pypi", nil, positional("--from tool[mcp] server"), "uvx --from tool[mcp]==1.0.0 server"},
		{"pypi", nil, positional("--from 2020"), "uvx tool@1.0.0 --from 2020"},
		{"pypi", positional("-q -p 3.13 tool start --here"), nil, "uvx -q -p 3.13 tool@1.0.0 start --here"},
		{"pypi", named("--from", "value", "git+https://example.com/tool"), nil, ""},
		{"npm", positional("mcp"), nil, "npx -y tool@1.0.0 mcp"},
		{"npm", positional("-y tool@latest"), nil, "npx -y tool@1.0.0"},
		{"npm", positional("-y -p tool tool-mcp"), nil, "npx -y --package tool@1.0.0 tool-mcp"},
		{"npm", nil, named("--stdio"), "npx -y tool@1.0.0 --stdio"},
		{"npm", nil, named("--stdio", "isRequired", true, "description", "Use stdio"), "npx -y tool@1.0.0 --stdio"},
		{"npm", nil, named("--verbose", "description", "Say more"), "npx -y tool@1.0.0"},
		{"npm", nil, named("--headless", "format", "boolean", "default", "true"), "npx -y tool@1.0.0 --headless"},
		{"npm", nil, named("--headless", "format", "boolean", "default", "false"), "npx -y tool@1.0.0"},
		{"npm", nil, named("--db-path", "isRequired", true), "npx -y tool@1.0.0 --db-path ${MCP_TOOL_DB_PATH}"},
		{"npm", nil, named("--auth", "isRequired", true, "isSecret", true), "npx -y tool@1.0.0 --auth ${MCP_TOOL_AUTH}"},
		{"oci", append(named("--init", "isRequired", true), named("-v")...), nil, "docker run -i --rm --init " + image},
	} {
		p := object{"registryType": c.registry, "runtimeArguments": c.runtime, "packageArguments": c.own}
		if c.registry == "oci" {
			p["identifier"] = image
		}
		text, got := yamlFor(t, withPackage(p)), ""
		if entries := entriesOf(t, text); entries != nil {
			got = strings.Join(entries[0].Command, " ")
		}
		assert.Equal(t, c.want, got, text)
	}
}
