package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/server"
)

type options struct {
	addr            string
	stdio           bool
	tlsCert, tlsKey string
	tasks           taskOptions
	config          server.Config
}

func (o *options) register(flags *pflag.FlagSet) {
	c := &o.config
	c.StepTimeout, c.IdleTimeout = envcore.DefaultStepTimeout, server.DefaultIdleTimeout
	c.MaxMessageBytes = server.DefaultMaxMessageBytes
	c.Sandbox = sandbox.Config{
		TimeLimit: sandbox.DefaultTimeLimit, MemoryBytes: sandbox.DefaultMemoryBytes,
		OutputBytes: sandbox.DefaultOutputBytes, ScratchBytes: sandbox.DefaultScratchBytes,
	}

	flags.SortFlags = false
	flags.StringVar(&o.addr, "addr", "127.0.0.1:8000", "`host:port` to listen on; port 0 picks a free one")
	flags.TextVar(&c.Mode, "mode", envcore.Simulation, "`mode`: simulation, or production (also spelled mcp_only)")
	flags.IntVar(&c.MaxSessions, "max-sessions", server.DefaultMaxSessions, "most sessions at once, over all transports")
	flags.Var((*duration)(&c.StepTimeout), "step-timeout", "deadline of a request that has no timeout_s")
	flags.Var((*duration)(&c.IdleTimeout), "idle-timeout", "end a session or socket that is silent for this long")
	flags.Var((*size)(&c.MaxMessageBytes), "max-message", "largest message or body")
	flags.IntVar(&c.MaxSteps, "max-steps", 0, "truncate episodes at this many steps (default: the environment's limit)")
	o.tasks.register(flags)
	flags.BoolVar(&c.CodeMode, "code-mode", false, "let models run Python that calls the tools")
	flags.StringVar(&c.Sandbox.Python, "python", "", "`path` of the Python for code, such as a virtual environment's (default: python3)")
	flags.StringVar((*string)(&c.Sandbox.Tier), "sandbox", "", "`tier` that confines code: namespaces, landlock, or none at all (default: the best that works)")
	flags.Var((*duration)(&c.Sandbox.TimeLimit), "code-timeout", "time that one step's code may run or sleep")
	flags.Var((*size)(&c.Sandbox.MemoryBytes), "code-memory", "memory of each episode's Python")
	flags.Var((*size)(&c.Sandbox.OutputBytes), "code-output", "how much of each step's stdout and stderr is kept")
	flags.Var((*size)(&c.Sandbox.ScratchBytes), "code-scratch", "space for each episode's files")
	flags.StringVar(&c.Token, "token", "", "bearer `token` that opens every route; GYMD_TOKEN keeps it out of the process list")
	flags.StringVar(&c.AgentToken, "agent-token", "", "bearer `token` that opens only /mcp")
	flags.StringVar(&c.Store, "store", "", "SQLite `file` that records every episode, and lets sessions outlive a restart")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&o.tlsKey, "tls-key", "", "PEM `file` with the certificate's private key")
	flags.BoolVar(&o.stdio, "stdio", false, "serve one production session on stdin and stdout, for a desktop host")
	flags.StringSliceVar(&c.AllowedOrigins, "allow-origin", nil, "web `origin` whose pages may call the server, or *; may be repeated")
	flags.StringSliceVar(&c.AllowedHosts, "allow-host", nil, "Host `name` to accept on loopback, for a proxy, or *; may be repeated")
}

// openEnvVariables are OpenEnv's names for the variables of some flags.
var openEnvVariables = map[string]string{"mode": "OPENENV_MODE", "max-sessions": "MAX_CONCURRENT_ENVS"}

// complete fills the flags that were not given from the environment, and checks the result.
func (o *options) complete(flags *pflag.FlagSet) error {
	var errs []error
	if o.stdio && flags.Changed("mode") && o.config.Mode != envcore.Production {
		errs = append(errs, errors.New("--stdio serves only production mode"))
	}
	flags.VisitAll(func(f *pflag.Flag) {
		own := "GYMD_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		for _, variable := range []string{own, openEnvVariables[f.Name]} {
			// An empty token is a mistake to report, where another empty variable is just unset.
			if value, set := os.LookupEnv(variable); !f.Changed && (value != "" || (set && strings.HasSuffix(f.Name, "token"))) {
				if err := flags.Set(f.Name, value); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", variable, err))
				}
			}
		}
	})
	for _, name := range []string{"token", "agent-token"} {
		if f := flags.Lookup(name); f.Changed && f.Value.String() == "" { // such as an unset shell variable
			errs = append(errs, fmt.Errorf("--%s is empty, or its variable is", name))
		}
	}
	if (o.tlsCert == "") != (o.tlsKey == "") {
		errs = append(errs, errors.New("--tls-cert and --tls-key go together"))
	}
	if tier := o.config.Sandbox.Tier; !slices.Contains([]sandbox.Tier{"", sandbox.Namespaces, sandbox.Landlock, sandbox.Unconfined}, tier) {
		errs = append(errs, fmt.Errorf("unknown --sandbox %q: use namespaces, landlock or none", tier))
	}
	if o.config.MaxSessions < 1 {
		errs = append(errs, errors.New("--max-sessions must be at least 1"))
	}
	if o.config.MaxSteps < 0 {
		errs = append(errs, errors.New("--max-steps must be at least 1, or 0 for the environment's limit"))
	}
	return errors.Join(errs...)
}

// A duration is a positive time.Duration. A bare number counts seconds, like timeout_s.
type duration time.Duration

func (d *duration) Type() string   { return "duration" }
func (d *duration) String() string { return time.Duration(*d).String() }

func (d *duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil {
		value, err = time.ParseDuration(text + "s")
	}
	if err != nil || value <= 0 {
		return errors.New("use a time above zero, such as 500ms, 50s or 15m")
	}
	*d = duration(value)
	return nil
}

// A size is a positive number of bytes.
type size int64

var sizeUnits = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s%(1<<20) == 0 {
		return fmt.Sprintf("%dMiB", *s>>20)
	}
	if *s%(1<<10) == 0 {
		return fmt.Sprintf("%dKiB", *s>>10)
	}
	return strconv.FormatInt(int64(*s), 10)
}

func (s *size) Set(text string) error {
	unitName := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unitName), 10, 32)
	unit := sizeUnits[strings.ToLower(strings.TrimSpace(unitName))]
	if err != nil || n == 0 || unit == 0 {
		return errors.New("use a whole number of bytes, KB, MB, GB, KiB, MiB or GiB, such as 32MiB")
	}
	*s = size(n * unit)
	return nil
}
