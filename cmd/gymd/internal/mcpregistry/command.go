package mcpregistry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// commandLine returns the command that starts a package.
func (e *entry) commandLine(p pkg, runtime []string, pinned string) []string {
	// Publishers often repeat what the launcher already says.
	repeated := append([]string{"-y", "--yes"}, runtime...)
	if p.RegistryType == "oci" {
		repeated = append(repeated, p.Identifier, pinned)
	}
	options := slices.DeleteFunc(slices.Clone(p.RuntimeArguments), func(in input) bool {
		return slices.Contains(repeated, in.Name+cmp.Or(in.Value, in.Default))
	})
	l := launchers[p.RegistryType]
	for i, in := range options {
		if slices.Contains(l.from, in.Name) && in.preset() == "" { // the package itself is to follow
			options[i] = input{Type: "positional", Value: in.Name}
		}
	}
	before, after := e.arguments(options, l.hasOperand), e.arguments(p.PackageArguments, valueLikeFlag.MatchString)
	if p.RegistryType != "oci" {
		return append(runtime, e.arrange(l, p, pinned, before, after)...)
	}
	for _, variable := range e.env { // by name, which keeps values out of the process list
		before = append(before, "-e", variable.name)
	}
	return slices.Concat(runtime, before, []string{pinned}, after)
}

// A launcher has what gymd must know of the options of npx, uvx or docker run.
type launcher struct {
	from     []string // the options that name the package, if the program has another name
	pin      string   // goes between a name and a version there
	switches *regexp.Regexp
}

var launchers = map[string]launcher{
	"npm":  {[]string{"--package", "-p"}, "@", regexp.MustCompile(`^(-q|--(quiet|silent|offline|prefer-\w+|ignore-\w+|no(-.*)?))$`)},
	"pypi": {[]string{"--from"}, "==", regexp.MustCompile(`^(-[qvnU]+|--(quiet|verbose|isolated|offline|refresh|upgrade|reinstall|native-tls|managed-python|compile-bytecode|no-.*))$`)},
	"oci":  {switches: regexp.MustCompile(`^(-[it]+|--(init|interactive|read-only|privileged))$`)},
}

// hasOperand reports whether the next word belongs to an option of the launcher.
func (l launcher) hasOperand(option string) bool {
	return !l.switches.MatchString(option) && !strings.Contains(option, "=")
}

// arrange puts the words for npx or uvx in order: its options, the package, and the program's arguments. Publishers put
// the package, the program and even its arguments among the runtime's, so the first word that is no option ends the options.
func (e *entry) arrange(l launcher, p pkg, pinned string, before, after []string) []string {
	if len(after) > 1 && after[0] == l.from[0] && p.isNamedBy(after[1]) {
		before, after = append(before, after...), nil
	}
	var options []string
	var from *string // the package as the publisher names it, which is empty if they left that to the client
	for len(before) > 0 && strings.HasPrefix(before[0], "-") {
		name, operand, joined := strings.Cut(before[0], "=")
		words := 1
		if !l.switches.MatchString(name) && !joined && len(before) > 1 && !strings.HasPrefix(before[1], "-") {
			operand, words = before[1], 2
		}
		if slices.Contains(l.from, name) && from == nil {
			from = &operand
		} else {
			options = append(options, before[:words]...)
		}
		before = before[words:]
	}
	rest := slices.Concat(before, after)
	if from == nil {
		if len(before) > 0 && p.isNamedBy(before[0]) {
			rest = rest[1:]
		}
		return slices.Concat(options, []string{pinned}, rest)
	}
	if *from != "" && !p.isNamedBy(*from) {
		e.failf("its %s names something other than the package, which gymd can't pin", l.from[0])
	}
	// A first word among the package's arguments is the program, or else a subcommand of the one named for the package.
	program := p.Identifier[strings.LastIndex(p.Identifier, "/")+1:]
	stem := strings.ToLower(word.FindString(program))
	if len(rest) > 0 && !strings.HasPrefix(rest[0], "-") && (len(before) > 0 || *from == "" || strings.HasPrefix(strings.ToLower(rest[0]), stem)) {
		program, rest = rest[0], rest[1:]
	}
	return slices.Concat(options, []string{l.from[0], p.Identifier + extras.FindString(*from) + l.pin + p.Version, program}, rest)
}

var (
	extras      = regexp.MustCompile(`\[[\w,. -]+\]`)
	requirement = regexp.MustCompile(`^(@?[\w./-]+)(\[[\w,. -]+\])?([@=<>~!][\w.,=<>~!*^+ -]*)?$`)
	separators  = regexp.MustCompile(`[-_.]+`)
)

// isNamedBy reports whether a word such as tool[mcp]==1.0 names the package, in any version.
func (p pkg) isNamedBy(word string) bool {
	m := requirement.FindStringSubmatch(word)
	return m != nil && strings.EqualFold(separators.ReplaceAllString(m[1], "-"), separators.ReplaceAllString(p.Identifier, "-"))
}

// valueLikeFlag matches the flags whose name says that they take a value. The registry's schema has no way to say so.
var valueLikeFlag = regexp.MustCompile(`(?i)^[^-]|\s|(key|token|secret|password|user|name|id|ur[il]|dsn|host|port|endpoint|region|path|dir|directory|` +
	`folder|root|file|config|db|database|project|repo|repository|workspace|org|account|email|model|mode|level|transport|timeout)s?$`)

// arguments returns the words for the inputs. takesValue judges a flag whose listing gives no sign either way.
func (e *entry) arguments(inputs []input, takesValue func(flag string) bool) (args []string) {
	for _, in := range inputs {
		name := cmp.Or(in.Name, in.ValueHint, "argument")
		if in.Type == "named" && in.isSwitch(takesValue) {
			if !in.isOn() {
				e.optional = append(e.optional, name)
				continue
			} else if in.IsRequired && in.Format != "boolean" {
				e.switches = append(e.switches, name)
			}
			args = append(args, e.checked(in.Name, 0))
			continue
		}
		switch value, ok := e.fill(in, e.ownName(name)); {
		case !ok:
			e.optional = append(e.optional, name)
		case in.Type == "named":
			args = append(args, e.checked(in.Name, 0), value)
		default:
			args = append(args, value)
		}
	}
	return args
}

// isSwitch reports whether a named argument stands alone.
func (in input) isSwitch(takesValue func(flag string) bool) bool {
	if in.Format == "boolean" {
		return in.Variables == nil
	}
	hinted := in.IsSecret || in.Choices != nil || (in.Format != "" && in.Format != "string") || cmp.Or(in.Value, in.Default, in.ValueHint, in.Placeholder) != ""
	return !hinted && (strings.Contains(in.Name, "=") || !takesValue(in.Name))
}

// isOn reports whether a switch is to be given. An optional one that has a description is the user's to choose.
func (in input) isOn() bool {
	if preset := in.preset(); preset != "" {
		return strings.EqualFold(preset, "true")
	}
	return in.IsRequired || (in.Description == "" && in.Format != "boolean")
}
