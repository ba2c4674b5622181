package envfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gymd-dev/gymd/internal/cmdline/units"
)

// Aliases can make a short file endless, so reading is bounded.
const (
	maxValues   = 100_000
	maxDepth    = 50
	maxProblems = 20
)

// A value is part of a document. Reading it as the wrong type notes a problem and gives
// a zero, and reading one that is absent just gives a zero. No problem quotes a value
// that could be a secret.
type value struct {
	place
	node  *yaml.Node // nil if absent
	name  string     // what problems call it
	depth int
}

func (v value) present() bool { return v.node != nil }

func (v value) is(kind yaml.Kind) bool { return v.present() && v.node.Kind == kind }

// must notes that a value which is present is not what it has to be.
func (v value) must(be string) {
	switch {
	case !v.present():
	case v.node.ShortTag() == "!!null":
		v.failf("%s is empty: it must be %s", v.name, be)
	default:
		v.failf("%s must be %s", v.name, be)
	}
}

func (v value) child(name string, line int, node *yaml.Node) value {
	c := value{place: place{v.doc, line}, name: name, depth: v.depth + 1}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch v.doc.values++; {
	case v.doc.values > maxValues || c.depth > maxDepth:
		c.failf("the file is too large or too deep once its aliases are followed")
	case !strings.HasPrefix(node.ShortTag(), "!!") || node.ShortTag() == "!!binary":
		c.failf("%s has a YAML tag, which means nothing here: put text that starts with ! in quotes", name)
	default:
		c.node = node
	}
	return c
}

// rawText returns any scalar as it was written, so a version of 1.10 stays 1.10.
func (v value) rawText() (text string, ok bool) {
	if !v.is(yaml.ScalarNode) || v.node.ShortTag() == "!!null" {
		v.must("text")
		return "", false
	}
	return v.node.Value, true
}

// text is rawText that is not blank.
func (v value) text() string {
	text, ok := v.rawText()
	if ok && strings.TrimSpace(text) == "" {
		v.failf("%s is empty", v.name)
	}
	return text
}

func (v value) oneOf(choices ...string) string {
	if v.is(yaml.ScalarNode) && slices.Contains(choices, v.node.Value) {
		return v.node.Value
	}
	v.must(joinOr(choices))
	return ""
}

func (v value) flag() (on bool) {
	if !v.is(yaml.ScalarNode) || v.node.ShortTag() == "!!null" || v.node.Decode(&on) != nil {
		v.must("true or false")
	}
	return on
}

// bare returns a scalar that has no quotes, and otherwise "".
func (v value) bare() string {
	if v.is(yaml.ScalarNode) && v.node.Style == 0 {
		return v.node.Value
	}
	return ""
}

// count reads decimal, where YAML would take 010 for 8.
func (v value) count(most int) int {
	n, err := strconv.Atoi(v.bare())
	if err != nil || n < 1 || n > most {
		v.must(fmt.Sprintf("a whole number from 1 to %d", most))
		return 0
	}
	return n
}

func (v value) number() float64 {
	x, err := strconv.ParseFloat(v.bare(), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		v.must("a number with no quotes, such as 0.5")
		return 0
	}
	return x
}

// duration takes a bare number for seconds, as the flags do.
func (v value) duration() time.Duration {
	if v.is(yaml.ScalarNode) {
		if d, err := units.ParseDuration(v.node.Value); err == nil {
			return d
		}
	}
	v.must("a time above zero, such as 500ms or 30s")
	return 0
}

func (v value) items() (items []value) {
	if !v.is(yaml.SequenceNode) {
		v.must("a list")
		return nil
	}
	for _, node := range v.node.Content {
		if item := v.child("an item of "+v.name, node.Line, node); item.present() {
			items = append(items, item)
		} else {
			break
		}
	}
	return items
}

func (v value) texts() (texts []string) {
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// data returns a value of any shape, for JSON. text reads each string in it.
func (v value) data(text func(value) string) (data any) {
	switch {
	case v.is(yaml.MappingNode):
		members := map[string]any{}
		for _, member := range v.members() {
			members[member.name] = member.data(text)
		}
		return members
	case v.is(yaml.SequenceNode):
		items := []any{}
		for _, item := range v.items() {
			items = append(items, item.data(text))
		}
		return items
	case v.node.ShortTag() == "!!str":
		return text(v)
	case v.node.ShortTag() == "!!timestamp" || v.node.Decode(&data) != nil:
		return v.node.Value
	}
	return data
}

// lineOf returns the line within v that has the given name, or else v's own.
func (v value) lineOf(name string) int {
	for nodes := []*yaml.Node{v.node}; v.present() && name != "" && len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		if strings.EqualFold(nodes[0].Value, name) {
			return nodes[0].Line
		}
	}
	return v.line
}

// members returns the values of a map in order, each named by its key, and then those that << brings.
func (v value) members() (members []value) {
	if !v.is(yaml.MappingNode) {
		v.must("a map of keys and values")
		return nil
	}
	var merged []value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child("a key of "+v.name, pair[0].Line, pair[0]).text()
		member := v.child(key, pair[0].Line, pair[1])
		switch first, seen := lines[key]; {
		case key == "" || !member.present():
			return nil
		case seen:
			member.failf("the key %.60q is already on line %d", key, first)
		case pair[0].ShortTag() != "!!merge":
			members = append(members, member)
		case member.is(yaml.SequenceNode):
			for _, item := range member.items() {
				merged = append(merged, item.members()...)
			}
		default:
			merged = member.members()
		}
		lines[key] = member.line
	}
	for _, member := range merged {
		if _, seen := lines[member.name]; !seen {
			members, lines[member.name] = append(members, member), member.line
		}
	}
	return members
}
