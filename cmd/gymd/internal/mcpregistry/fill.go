package mcpregistry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// opening marks the ${ of a reference that gymd makes. It lets withReferences refuse any ${ in
// the registry's own text, with which a publisher could read a variable of their choice.
const opening = "\x00"

var (
	reference   = regexp.MustCompile(`\$\{\w+\}`)
	placeholder = regexp.MustCompile(`\$?\{[\w.-]+\}`)
	word        = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// fill returns an input's text for the file, which is ${variable} if only the user can know it.
// It reports false for an input that is optional and has no value.
func (e *entry) fill(in input, variable string) (text string, ok bool) {
	if in.Value == "" {
		if !in.IsRequired && in.preset() == "" {
			return "", false
		}
		return e.withReferences(e.presetOr(in, variable)), true
	}
	before, needed, unknown := len(e.needs), in.IsRequired, false
	text = placeholder.ReplaceAllStringFunc(e.literal(in.Value), func(match string) string {
		name := strings.Trim(match, "${}")
		part, declared := in.Variables[name]
		// Braces that name no variable are plain text, unless they can only be a blank to fill.
		if !declared && !in.IsSecret && match[0] != '$' {
			return match
		}
		needed, unknown = needed || part.IsRequired, unknown || part.preset() == ""
		part.Description = cmp.Or(part.Description, in.Description)
		return e.presetOr(part, e.ownName(name))
	})
	if unknown && !needed {
		e.needs = e.needs[:before]
		return "", false
	}
	return e.withReferences(text), true
}

// preset returns the value that the publisher gives. The default of a secret is only an example.
func (in input) preset() string {
	if in.IsSecret {
		return in.Value
	}
	return cmp.Or(in.Value, in.Default)
}

func (e *entry) presetOr(in input, variable string) string {
	if preset := in.preset(); preset != "" {
		return e.literal(preset)
	}
	if !slices.ContainsFunc(e.needs, func(s setting) bool { return s.name == variable }) {
		e.needs = append(e.needs, setting{variable, in.Description})
	}
	return opening + variable + "}"
}

// literal returns the registry's text, and fails the entry if that could pass for a mark.
func (e *entry) literal(text string) string {
	if strings.Contains(text, opening) {
		e.failf("a value has a NUL character")
	}
	return text
}

// withReferences turns each mark into ${, and fails the entry if the text has a ${ already.
func (e *entry) withReferences(text string) string {
	if strings.Contains(text, "${") || strings.Contains(text, "$"+opening) {
		e.failf("a value has a ${ of its own")
	}
	return strings.ReplaceAll(text, opening, "${")
}

// ownName names a variable that the user can't have set for anything else. A remote that asks
// for {GITHUB_TOKEN} must not be sent the one that happens to be in the user's shell.
func (e *entry) ownName(name string) string {
	return strings.ToUpper(strings.Join(word.FindAllString("mcp "+e.label+" "+name, -1), "_"))
}

// sameName names the variable that fills a package's own. gymd's tokens are not for it to ask for.
func (e *entry) sameName(name string) string {
	if strings.HasPrefix(name, "GYMD_") {
		return e.ownName(name)
	}
	return name
}
