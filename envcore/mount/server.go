package mount

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// EpisodeDir stands for a new directory of each upstream's own in a server's Command, Dir and Env.
// It is removed with the upstream.
const EpisodeDir = "${EPISODE_DIR}"

// A Server describes an MCP server to mount. It needs a Label, and one of Command, Python and URL.
type Server struct {
	// Label names the server, and its tools appear as label__tool. It is 1 to 64 letters, digits, _ or -.
	// In a tool's name, _ stands for each character that MCP doesn't allow.
	Label string

	// Description goes before the description of each of its tools.
	Description string

	// Command is a program and its arguments, which speaks MCP over stdio. It runs in Dir, unconfined. It sees
	// Env, and of this process's variables only PATH, HOME, USER, LANG, LC_ALL, TZ and TMPDIR. Its process
	// group ends with it, and also if this process is killed. A daemon that has left both is out of reach.
	Command []string
	Dir     string
	Env     map[string]string

	// Python is a server object in place of Command, as FILE:NAME or MODULE:NAME: a FastMCP, an MCPServer or a low-level
	// Server. Interpreter, which is python3 by default, imports it once, and each upstream is a fork of that process.
	// Each imports it for itself if Dir or Env has [EpisodeDir], or if the import uses random numbers or leaves a
	// thread, a process or an open file. All that is said of a command holds for it, and what it prints does no harm.
	Python      string
	Interpreter string

	// EpisodeFiles is a directory of which [EpisodeDir] starts as a copy. Without it that starts empty.
	EpisodeFiles string

	// URL is the whole address of a server with Streamable HTTP or SSE, which is detected.
	// Headers go with each request. Only a 307 or 308 within the same origin is followed.
	URL     string
	Headers http.Header

	// ForwardHeaders names the headers that go from the caller's request to the URL. The session is
	// opened by the episode's first call, with that call's headers, so there is no pool. A name that
	// is in Headers too has that value only while Open reads the tools, and never stands in for a caller's.
	ForwardHeaders []string

	// Secrets are hidden in errors and logs, a tool's errors included, as header values and the URL's query always
	// are. Name any that is in Command, Env or the rest of URL. One of under six bytes is too like a word to be hidden.
	// What a tool returns is left as it is.
	Secrets []string

	// AllowedTools selects the tools that an agent gets. Nil means all.
	AllowedTools *Filter

	// HiddenTools are kept from the agent even so. [Mount.Call] reaches them, as it does all.
	HiddenTools []string

	// ResetTool names a tool that is kept from the agent, and called at each reset before the environment's Reset.
	// Each of its parameters gets the seed if it is named seed, or else the task's field or the reset's option of its
	// name. Its result joins the first observation. The Spec must have one of [Mount.Tools].
	// If the policy hangs or crashes the upstream, the episode ends with the reason server_failed.
	ResetTool string

	// ControlsEpisode lets the results of the agent's calls pay and end the episode, with a number under gymd/reward,
	// a boolean under gymd/done and a string under gymd/end_reason in their _meta. Any other value is a fault.
	// A call whose result is lost, as after a timeout, ends the episode with the reason server_failed.
	ControlsEpisode bool

	// Unprefixed offers the tools under the server's own names.
	Unprefixed bool

	// RequireApproval selects the calls that wait for [Options.Approver]. Nil means none.
	RequireApproval *Approval

	// CallTimeout limits each call, whatever the step's timeout. Zero means a second less than
	// that timeout. On Linux, time in which a command waits for a core doesn't count.
	CallTimeout time.Duration

	// Shared gives all episodes one upstream, so each sees what the others have changed. After a fault new
	// episodes get a fresh one, and those under way keep theirs. If it hangs or crashes, all get a fresh one.
	// A call that hangs or crashes beside others is made again alone, so its tool must be safe to repeat.
	Shared bool

	// PoolSize is how many upstreams are kept ready for resets. Zero means 4. When there is none,
	// a reset waits for one to start, and only a few start at a time.
	PoolSize int
}

// A Filter selects tools, as in OpenAI's Responses API. A tool must
// meet each condition that is set. A filter with none selects nothing.
type Filter struct {
	ToolNames []string // the server's own names, each of which must exist
	ReadOnly  *bool    // compared with the tool's readOnlyHint, which is the server's own claim
}

func (f *Filter) selects(t *tool) bool {
	if f == nil || (len(f.ToolNames) == 0 && f.ReadOnly == nil) {
		return false
	}
	readOnly := t.Annotations != nil && t.Annotations.ReadOnlyHint
	return (len(f.ToolNames) == 0 || slices.Contains(f.ToolNames, t.Name)) && (f.ReadOnly == nil || *f.ReadOnly == readOnly)
}

func (f *Filter) names() []string {
	if f == nil {
		return nil
	}
	return f.ToolNames
}

func (s *mounted) errorf(field, name, format string, args ...any) error {
	return &mcpconn.MountError{Index: s.index, Label: s.Label, Field: field, Name: name, Err: fmt.Errorf(format, args...)}
}

// canonical returns a copy that shares nothing that is read after Open, with header names in their usual form.
func (s Server) canonical() Server {
	s.Command, s.Env, s.ForwardHeaders = slices.Clone(s.Command), maps.Clone(s.Env), slices.Clone(s.ForwardHeaders)
	s.Secrets = slices.Clone(s.Secrets)
	for i, name := range s.ForwardHeaders {
		s.ForwardHeaders[i] = http.CanonicalHeaderKey(name)
	}
	header := http.Header{}
	for name, values := range s.Headers {
		name = http.CanonicalHeaderKey(name)
		header[name] = append(header[name], values...)
	}
	s.Headers = header
	return s
}

func (s *Server) usesEpisodeDir() bool {
	texts := slices.Concat(s.Command, []string{s.Dir}, slices.Collect(maps.Values(s.Env)))
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, EpisodeDir) })
}

const maxPoolSize = 1024

var (
	labelForm  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	pythonForm = regexp.MustCompile(`^.+:[^:]+$`)
)

// check lists what is wrong with a server before it is started.
func (s *mounted) check(earlier []*mounted) (errs []error) {
	refuse := func(wrong bool, field, why string) {
		if wrong {
			errs = append(errs, s.errorf(field, "", "%s", why))
		}
	}
	local, remote, forwards := len(s.Command) > 0 || s.Python != "", s.URL != "", len(s.ForwardHeaders) > 0
	refuse(!labelForm.MatchString(s.Label), "server_label", "use 1 to 64 letters, digits, _ or -")
	refuse(slices.ContainsFunc(earlier, func(other *mounted) bool { return other.Label == s.Label }), "server_label", "another server has this label")
	refuse(local == remote, "command", "give either a command or a URL")
	refuse(s.Python != "" && len(s.Command) > 0, "python", "give either a command or a Python server")
	refuse(s.Python != "" && !pythonForm.MatchString(s.Python), "python", "must be FILE:NAME or MODULE:NAME, such as server.py:mcp")
	refuse(s.Python == "" && s.Interpreter != "", "interpreter", "only a Python server has an interpreter")
	refuse(!local && len(s.Env) > 0, "env", "only a command has variables")
	refuse(!local && remote && s.Dir != "", "server_url", "only a command has a directory")
	refuse(!remote && len(s.Headers) > 0, "headers", "only a URL has headers")
	refuse(!remote && forwards, "forward_headers", "only a URL has headers")
	refuse(s.Shared && forwards, "shared", "a session that is opened with one caller's headers can't be shared")
	refuse(s.Shared && s.ResetTool != "", "shared", "a server with a reset tool can't be shared, as each reset would undo the other episodes")
	refuse(s.ResetTool != "" && slices.Contains(s.AllowedTools.names(), s.ResetTool), "allowed_tools", "the agent must not have the reset tool")
	refuse(s.CallTimeout < 0, "call_timeout", "must not be negative")
	refuse(s.PoolSize < 0 || s.PoolSize > maxPoolSize, "pool_size", fmt.Sprintf("must be from 1 to %d", maxPoolSize))
	refuse(s.PoolSize > 0 && (s.Shared || forwards), "pool_size", "a server that is shared or gets forwarded headers has no pool")
	if s.EpisodeFiles != "" {
		info, err := os.Stat(s.EpisodeFiles)
		refuse(err != nil || !info.IsDir(), "episode_files", fmt.Sprintf("%q is not a directory", s.EpisodeFiles))
		refuse(!s.usesEpisodeDir(), "episode_files", "the copy is made in "+EpisodeDir+", which the command, its directory and its variables don't mention")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			errs = append(errs, s.errorf("env", name, "%q is not a variable's name", name))
		}
	}
	return append(errs, s.checkHeaders()...)
}

func (o *Options) check() error {
	var errs []error
	for _, label := range o.BuiltinLabels {
		if !slices.Contains(driver.BuiltinLabels, label) {
			errs = append(errs, fmt.Errorf("%q is not a built-in label: they are %s", label, strings.Join(driver.BuiltinLabels, ", ")))
		}
	}
	if o.ApprovalTimeout < 0 {
		errs = append(errs, errors.New("ApprovalTimeout must not be negative"))
	}
	return errors.Join(errs...)
}
