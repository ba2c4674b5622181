package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/internal/cmdline/sandboxflags"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
	"github.com/gymd-dev/gymd/server"
)

type options struct {
	addr, adminAddr string
	drainTimeout    time.Duration
	peers           []string
	logs            logOptions
	stdio           bool
	tlsCert, tlsKey string
	tasks           taskfile.Flags
	config          server.Config
}

type logOptions struct {
	format string
	level  slog.Level
}

func (o logOptions) logger(w io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: o.level}
	if o.format == "json" {
		return slog.New(slog.NewJSONHandler(w, opts))
	}
	return slog.New(slog.NewTextHandler(w, opts))
}

func (o *options) register(flags *pflag.FlagSet, kinds []*envcore.Kind) {
	c := &o.config
	c.StepTimeout, c.IdleTimeout = envcore.DefaultStepTimeout, server.DefaultIdleTimeout
	c.MaxMessageBytes, c.MaxBufferedBytes = server.DefaultMaxMessageBytes, server.DefaultMaxBufferedBytes
	o.drainTimeout = defaultDrainTimeout

	flags.SortFlags = false
	flags.StringVar(&o.addr, "addr", "127.0.0.1:8000", "`host:port` to listen on; port 0 picks a free one")
	flags.TextVar(&c.Mode, "mode", envcore.Simulation, "`mode`: simulation, or production (also spelled mcp_only)")
	flags.IntVar(&c.MaxSessions, "max-sessions", server.DefaultMaxSessions, "most sessions at once, over all transports")
	flags.Var(units.Duration{Duration: &c.StepTimeout}, "step-timeout", "deadline of a request that has no timeout_s")
	flags.Var(units.Duration{Duration: &c.IdleTimeout}, "idle-timeout", "end a session or socket that is silent for this long")
	flags.Var((*units.Size)(&c.MaxMessageBytes), "max-message", "largest message or body")
	flags.Var((*units.Size)(&c.MaxBufferedBytes), "max-buffered", "most that the large messages in flight may hold together")
	flags.IntVar(&c.MaxSteps, "max-steps", 0, "truncate episodes at this many steps (default: the environment's limit)")
	flags.BoolVar(&c.RequireReset, "require-reset", false, "refuse steps in a session that has had no reset; recommended for training")
	o.tasks.Register(flags, kinds...)
	flags.BoolVar(&c.CodeMode, "code-mode", false, "let models run Python that calls the tools")
	sandboxflags.Register(flags, &c.Sandbox)
	flags.StringVar(&c.Token, "token", "", "bearer `token` that opens every route; GYMD_TOKEN keeps it out of the process list")
	flags.StringVar(&c.AgentToken, "agent-token", "", "bearer `token` that opens only /mcp")
	flags.StringVar(&c.Store, "store", "", "SQLite `file` that records every episode, and lets sessions outlive a restart")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&o.tlsKey, "tls-key", "", "PEM `file` with the certificate's private key")
	flags.BoolVar(&o.stdio, "stdio", false, "serve one production session on stdin and stdout, for a desktop host")
	flags.StringSliceVar(&c.AllowedOrigins, "allow-origin", nil, "web `origin` whose pages may call the server, or *; may be repeated")
	flags.StringSliceVar(&c.AllowedHosts, "allow-host", nil, "Host `name` to accept on loopback, for a proxy, or *; may be repeated")
	flags.StringVar(&o.adminAddr, "admin-addr", "", "`host:port` for /metrics and /debug/pprof, with no token")
	flags.Var(units.Duration{Duration: &o.drainTimeout, OrZero: true}, "drain-timeout", "how long running episodes may go on after SIGTERM")
	flags.StringVar(&c.Replica, "replica", "", "this server's `name` among several behind a load balancer")
	flags.StringSliceVar(&o.peers, "peer", nil, "`[NAME=]URL` of a replica, in which {0..7} expands; may be repeated (default name: the host's first label)")
	flags.StringVar(&o.logs.format, "log-format", "text", "`format` of the log: text or json")
	flags.TextVar(&o.logs.level, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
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
	if o.logs.format != "text" && o.logs.format != "json" {
		errs = append(errs, fmt.Errorf("unknown --log-format %q: use text or json", o.logs.format))
	}
	if o.stdio && o.adminAddr != "" {
		errs = append(errs, errors.New("--stdio listens on no port, so it takes no --admin-addr"))
	}
	var err error
	if o.config.Peers, err = parsePeers(o.peers); err != nil {
		errs = append(errs, err)
	}
	if o.config.MaxSessions < 1 {
		errs = append(errs, errors.New("--max-sessions must be at least 1"))
	}
	if o.config.MaxSteps < 0 {
		errs = append(errs, errors.New("--max-steps must be at least 1, or 0 for the environment's limit"))
	}
	return errors.Join(errs...)
}

const maxPeers = 4096

var peerRange = regexp.MustCompile(`\{(\d{1,6})\.\.(\d{1,6})\}`)

// parsePeers reads values such as b=http://10.0.0.2:8000 and http://gymd-{0..7}.gymd-peers:8000.
// The server checks the names and the URLs.
func parsePeers(values []string) (map[string]string, error) {
	peers := map[string]string{}
	for _, value := range values {
		first, last := 0, 0
		match := peerRange.FindStringSubmatch(value)
		if match != nil {
			first, _ = strconv.Atoi(match[1]) // only digits
			last, _ = strconv.Atoi(match[2])
		}
		if last < first || len(peers)+last-first >= maxPeers {
			return nil, fmt.Errorf("--peer: a range must rise, as {0..7} does, and there may be %d peers", maxPeers)
		}
		for i := first; i <= last; i++ {
			one := value
			if match != nil {
				one = strings.ReplaceAll(value, match[0], strconv.Itoa(i))
			}
			name, address := splitPeer(one)
			if _, taken := peers[name]; taken {
				return nil, fmt.Errorf("--peer: two peers are named %q: write each as NAME=URL", name)
			}
			peers[name] = address
		}
	}
	return peers, nil
}

func splitPeer(value string) (name, address string) {
	if name, address, named := strings.Cut(value, "="); named && !strings.Contains(name, "/") {
		return name, address
	}
	if u, err := url.Parse(value); err == nil {
		name, _, _ = strings.Cut(u.Hostname(), ".")
	}
	return name, value
}
