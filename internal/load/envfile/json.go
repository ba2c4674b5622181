package envfile

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func isJSON(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// jsonSyntax takes apart an error of hujson's. It stops before a literal that the error quotes, which may be a secret.
var jsonSyntax = regexp.MustCompile(`^hujson: line (\d+), column \d+: (invalid literal|.*)`)

// jsonRoot reads JSON with the comments and trailing commas that editors allow in their settings.
func (d *document) jsonRoot(data []byte) (value, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if len(bytes.TrimSpace(data)) == 0 && err == nil {
		err = errors.New("the file is empty")
	} else if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxValues { // the parser has no limit on depth
		err = errors.New("the file is too large or too deep")
	}
	if err != nil {
		return value{}, place{d, 1}.errorf("%w", err)
	}
	tree, err := hujson.Parse(append(data, '\n')) // a comment must end with one
	if err != nil {
		at, cause := place{d, 1}, ""
		if m := jsonSyntax.FindStringSubmatch(err.Error()); m != nil {
			at.line, _ = strconv.Atoi(m[1]) // only digits
			cause = m[2]
		}
		if bytes.HasPrefix(bytes.TrimSpace(data), []byte(`"`)) {
			cause = "put { and } around the whole text"
		}
		return value{}, at.errorf("not valid JSON: %s", cause)
	}
	return d.rootAt((&jsonConverter{data: data, line: 1}).node(tree)), nil
}

// A jsonConverter makes YAML's nodes of JSON's values, which it must get in the order of the file.
type jsonConverter struct {
	data         []byte
	offset, line int
}

func (c *jsonConverter) node(v hujson.Value) *yaml.Node {
	c.line, c.offset = c.line+bytes.Count(c.data[c.offset:v.StartOffset], []byte("\n")), v.StartOffset
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: c.line}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, member := range v.Members {
			n.Content = append(n.Content, c.node(member.Name), c.node(member.Value))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, c.node(element))
		}
	case hujson.Literal:
		if n.Value = v.String(); v.Kind() == '"' {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	return n
}
