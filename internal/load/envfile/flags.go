package envfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Register adds the flag --builtin-labels, which every command that takes a file has.
func (o *Options) Register(flags *pflag.FlagSet) {
	builtins := []string{pythonLabel, "container", "browser"}
	usage := "`labels` of mounted servers that take over the built-in tool of their name: " + strings.Join(builtins, ", ")
	flags.Func("builtin-labels", usage, func(list string) error {
		for label := range strings.SplitSeq(list, ",") {
			if label = strings.TrimSpace(label); !slices.Contains(builtins, label) {
				return fmt.Errorf("%q is not a built-in label: use %s", label, joinOr(builtins))
			}
			o.BuiltinLabels = append(o.BuiltinLabels, label)
		}
		return nil
	})
}
