package mcpregistry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	reference   = regexp.MustCompile(`\$\{\w+\}`)
	placeholder = regexp.MustCompile(`\$?\{[\w.-]+\}`)
	word        = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// fill returns an input's text for the file, which is ${variable} if only the user can know it.
// It reports false for an input that is optional and has no value.
func (e *entry) fill(in input, variable string) (text string, ok bool) {
	if in.Value == "" {
		if in.preset() != "" {
			return e.checked(in.preset(), 0), true
		} else if !in.IsRequired {
			return "", false
		}
		return e.need(variable, in.Description), true
	}
	before, needed, blanks := len(e.needs), in.IsRequired, 0
	text = placeholder.ReplaceAllStringFunc(in.Value, func(match string) string {
		name := strings.Trim(match, "${}")
		part, declared := in.Variables[name]
		// Braces that name no variable are plain text, unless they can only be a blank to fill.
		if !declared && !in.IsSecret && match[0] != '$' {
			return match
		}
		if needed = needed || part.IsRequired; part.preset() != "" {
			return part.preset()
		}
		blanks++
		return e.need(e.ownName(name), cmp.Or(part.Description, in.Description))
	})
	if blanks > 0 && !needed {
		e.needs = e.needs[:before]
		return "", false
	}
	return e.checked(text, blanks), true
}

// preset returns the value that the publisher gives. The default of a secret is only an example.
func (in input) preset() string {
	if in.IsSecret {
		return in.Value
	}
	return cmp.Or(in.Value, in.Default)
}

// need notes a variable that the user must set, and returns the reference to it.
func (e *entry) need(variable, description string) string {
	if !slices.ContainsFunc(e.needs, func(s setting) bool { return s.name == variable }) {
		e.needs = append(e.needs, setting{variable, description})
	}
	return "${" + variable + "}"
}

// checked returns text in which gymd has made a number of references. It fails the entry
// if there is any other ${, with which a publisher could read a variable of their choice.
func (e *entry) checked(text string, references int) string {
	if strings.Contains(text, "\x00") {
		e.failf("a value has a NUL character")
	} else if strings.Count(text, "${") != references || strings.Contains(text, "$${") {
		e.failf("a value has a ${ of its own")
	}
	return text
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
