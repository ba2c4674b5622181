// Package sandboxflags gives the commands the same settings for code and for the grader of symbolic answers.
package sandboxflags

import (
	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
)

// Register sets c to the defaults, and adds a flag for each of its fields.
func Register(flags *pflag.FlagSet, c *sandbox.Config) {
	*c = sandbox.Config{
		Timeout: sandbox.DefaultTimeout, MemoryBytes: sandbox.DefaultMemoryBytes,
		OutputBytes: sandbox.DefaultOutputBytes, ScratchBytes: sandbox.DefaultScratchBytes,
	}
	flags.StringVar(&c.Python, "python", "", "`path` of the Python for Python environments, code and math-verify, such as a virtual environment's (default: python3)")
	flags.StringVar((*string)(&c.Tier), "sandbox", "", "`tier` that confines code: namespaces, landlock, or none at all (default: the best that works)")
	flags.Var(units.Duration{Duration: &c.Timeout}, "code-timeout", "time that one step's code may run or sleep")
	flags.Var((*units.Size)(&c.MemoryBytes), "code-memory", "memory of each episode's Python")
	flags.Var((*units.Size)(&c.TotalMemoryBytes), "code-memory-total", "memory of all episodes' Python, past which steps wait (default: half of the machine's or the cgroup's)")
	flags.Var((*units.Size)(&c.OutputBytes), "code-output", "how much of each step's stdout and stderr is kept")
	flags.Var((*units.Size)(&c.ScratchBytes), "code-scratch", "space for each episode's files")
}
