package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/server/internal/replica"
)

// The defaults of a [Config].
const (
	DefaultMaxSessions      = 10_000
	DefaultIdleTimeout      = 15 * time.Minute
	DefaultMaxMessageBytes  = 32 << 20
	DefaultMaxBufferedBytes = 256 << 20
)

// Config holds a server's settings. A zero field means its default.
type Config struct {
	// Mode decides the routes: production serves only /mcp and /health.
	Mode envcore.Mode

	// MaxSessions counts the sessions of all environments and transports.
	MaxSessions int

	// StepTimeout is the deadline of a request that has no timeout_s.
	// The default is [envcore.DefaultStepTimeout].
	StepTimeout time.Duration

	// IdleTimeout ends a session that has no socket and gets no request, and a
	// socket that sends nothing or takes nothing for this long.
	IdleTimeout time.Duration

	// MaxMessageBytes limits a socket's message and an HTTP body.
	MaxMessageBytes int64

	// MaxBufferedBytes limits the messages above 64 KiB that are in flight at once. A request counts
	// several times its size, for its copies. It is at least MaxMessageBytes.
	MaxBufferedBytes int64

	// MaxSteps replaces each environment's own limit on an episode's steps.
	MaxSteps int

	// RequireReset refuses steps in a session that has had no reset, in simulation mode. OpenEnv's
	// client reopens a lost socket in silence, and its next step would then go to a new episode.
	RequireReset bool

	// CodeMode lets a model run Python that calls the tools of any tool environment.
	CodeMode bool

	// Sandbox confines that Python, and that of environments which run code. The
	// server starts it only if it is needed, and fails to start if it can't.
	// Its Python and Tier are also those of math-verify, which grades symbolic answers.
	Sandbox sandbox.Config

	// Store is the path of a SQLite file in which every episode is recorded, and from
	// which sessions are recovered after a restart. Empty means none.
	Store string

	// Token opens every route, and AgentToken only /mcp. With either set, each
	// request needs one of them as its bearer token, but for /health and the console's files.
	Token, AgentToken string

	// AllowedOrigins are web origins, such as https://app.example, whose pages may
	// call the server, beside its own. "*" allows all.
	AllowedOrigins []string

	// AllowedHosts are names that a request arriving over loopback may have in its Host
	// header, beside localhost. A proxy on the same machine needs this. "*" allows all.
	AllowedHosts []string

	// Replica is this server's name among several behind a load balancer. Its session ids
	// and handles carry it. Peers maps the replicas' names to their URLs, such as
	// http://gymd-1.gymd-peers:8000. A request that names one of the others is forwarded to it.
	Replica string
	Peers   map[string]string

	// Logger receives faults. The default is [slog.Default].
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	c.MaxSessions = cmp.Or(c.MaxSessions, DefaultMaxSessions)
	c.StepTimeout = cmp.Or(c.StepTimeout, envcore.DefaultStepTimeout)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, DefaultIdleTimeout)
	c.MaxMessageBytes = cmp.Or(c.MaxMessageBytes, DefaultMaxMessageBytes)
	c.MaxBufferedBytes = max(cmp.Or(c.MaxBufferedBytes, DefaultMaxBufferedBytes), c.MaxMessageBytes)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) check() error {
	var errs []error
	if c.Mode != envcore.Simulation && c.Mode != envcore.Production {
		errs = append(errs, fmt.Errorf("there is no %v", c.Mode))
	}
	if c.MaxSessions < 0 || c.StepTimeout < 0 || c.IdleTimeout < 0 || c.MaxMessageBytes < 0 || c.MaxBufferedBytes < 0 || c.MaxSteps < 0 {
		errs = append(errs, errors.New("limits and timeouts must not be negative"))
	}
	if c.Token != "" && c.Token == c.AgentToken {
		errs = append(errs, errors.New("the token and the agent token must differ, or agents could do all that trainers can"))
	}
	if strings.ContainsFunc(c.Token+c.AgentToken, func(r rune) bool { return r <= ' ' || r > '~' }) {
		errs = append(errs, errors.New("a token must be printable ASCII, with no spaces or line breaks"))
	}
	for _, origin := range c.AllowedOrigins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host) {
			errs = append(errs, fmt.Errorf("allowed origin %q must be * or look like https://app.example:8443", origin))
		}
	}
	return errors.Join(append(errs, replica.Check(c.Replica, c.Peers))...)
}
