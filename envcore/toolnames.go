package envcore

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// reservedNames are the trainer's verbs. An agent must not seem to have them.
var reservedNames = []string{"reset", "step", "state", "close"}

// wellFormed is MCP's rule for names.
func wellFormed(name string) bool {
	return name != "" && len(name) <= 128 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-' && r != '.'
	})
}

func isReserved(name string) bool {
	return len(name) <= len("reset") && slices.Contains(reservedNames, strings.ToLower(name))
}

// checkTools lists all that is wrong with the tools of env, which is nil if not yet known.
func checkTools(tools []ToolDef, env reflect.Type) error {
	var errs []error
	var names, duplicates []string
	for i, d := range tools {
		name := d.tool.Name
		names = append(names, name)
		if slices.ContainsFunc(tools[:i], d.clashesWith) && !slices.Contains(duplicates, name) {
			duplicates = append(duplicates, name)
		}
		switch {
		case d.err != nil:
			errs = append(errs, fmt.Errorf("tool %q: %w", name, d.err))
		case d.only != nil && !slices.Contains(modes[:], *d.only):
			errs = append(errs, fmt.Errorf("tool %q: there is no %v", name, *d.only))
		case env != nil && d.receiver != nil && !env.AssignableTo(d.receiver):
			errs = append(errs, fmt.Errorf("tool %q is a method of %s, but the environment is a %s", name, d.receiver, env))
		}
	}
	if duplicates != nil {
		errs = append(errs, fmt.Errorf("duplicate tool names %q: a name may have one body in each mode", duplicates))
	}
	return errors.Join(checkToolNames(names), errors.Join(errs...))
}

func (d *ToolDef) clashesWith(other ToolDef) bool {
	return d.tool.Name == other.tool.Name && (d.only == nil || other.offeredIn(*d.only))
}

func checkToolNames(names []string) error {
	var reserved, malformed []string
	for _, name := range names {
		if isReserved(name) {
			reserved = append(reserved, name)
		} else if !wellFormed(name) {
			malformed = append(malformed, name)
		}
	}
	var errs []error
	if reserved != nil {
		errs = append(errs, fmt.Errorf("reserved tool names %q: no tool may be called %s, in any letter case", reserved, strings.Join(reservedNames, ", ")))
	}
	if malformed != nil {
		errs = append(errs, fmt.Errorf("malformed tool names %q: use 1 to 128 letters, digits, dots, _ or -", malformed))
	}
	return errors.Join(errs...)
}
