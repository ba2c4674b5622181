package envfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/driver"
)

// Register adds the flags of every command that takes a file or a Python environment.
func (o *Options) Register(flags *pflag.FlagSet) {
	flags.BoolFunc("replayable", "promise that repeating a Python environment's actions is harmless, as recovery needs (default: only Gymnasium's)", func(text string) error {
		on, err := strconv.ParseBool(text)
		o.hosted.Replayable = &on
		return err
	})
	flags.StringSliceVar(&o.hosted.IllegalMove, "illegal-move", nil, "`exceptions`, such as ValueError, by which a Python environment's step refuses an action; any other is a fault")
	flags.Var((*units.Size)(&o.hosted.MemoryBytes), "session-memory", "memory that each session of a Python environment may add to what its import took (default: 2GiB)")
	usage := "`labels` of mounted servers that take over the built-in tool of their name: " + strings.Join(driver.BuiltinLabels, ", ")
	flags.Func("builtin-labels", usage, func(list string) error {
		for label := range strings.SplitSeq(list, ",") {
			if label = strings.TrimSpace(label); !slices.Contains(driver.BuiltinLabels, label) {
				return fmt.Errorf("%q is not a built-in label: use %s", label, joinOr(driver.BuiltinLabels))
			}
			o.BuiltinLabels = append(o.BuiltinLabels, label)
		}
		return nil
	})
}
