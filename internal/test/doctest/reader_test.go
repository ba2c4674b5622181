package doctest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

// A reader does what a page says, in one terminal.
type reader struct {
	*terminal
	servers     map[string]*server // by the port that the page gives
	pythonStart string             // from hidden blocks
}

// newReader starts in a folder with links to what a clone has, and with gymd and python in PATH.
func newReader(t *testing.T) *reader {
	t.Helper()
	python, gymd, dir := peer.Python(t), peer.GymdBinary(t), t.TempDir()
	clone, err := filepath.Abs(root)
	require.NoError(t, err)
	for _, name := range []string{"client", "docs", "envs", "examples"} {
		require.NoError(t, os.Symlink(filepath.Join(clone, name), filepath.Join(dir, name)))
	}
	peer.DependOn(t, clone+"/client/python/src/gymd/*.py")
	peer.DependOn(t, clone+"/examples/*/*")
	env := slices.DeleteFunc(os.Environ(), regexp.MustCompile(`^(GYMD_|OPENENV_|MAX_CONCURRENT_ENVS)`).MatchString)
	return &reader{servers: map[string]*server{}, terminal: newTerminal(t, dir, append(env,
		"PATH="+filepath.Dir(gymd)+":"+filepath.Dir(python)+":"+os.Getenv("PATH"),
		"PYTHONPATH="+clone+"/client/python/src", "HF_HOME="+t.TempDir(), "HF_HUB_OFFLINE=1",
		"GYMD_ADDR=127.0.0.1:0", "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1",
	))}
}

func (r *reader) follow(p page) error {
	var last []block
	for _, b := range p.blocks {
		if b.lang == "yaml" && b.skip == "" { // served last, as the files that it names may follow it
			b.file = cmp.Or(b.file, fmt.Sprintf("line-%d.yaml", b.line))
			last = append(last, block{line: b.line, lang: "sh", text: fmt.Sprintf("gymd serve '%s'\n", filepath.Join(r.dir(), b.file))})
		}
		if err := r.do(b); err != nil {
			return fmt.Errorf("line %d: %w", b.line, err)
		}
	}
	if last != nil {
		return r.follow(page{blocks: last})
	}
	return nil
}

func (r *reader) do(b block) error {
	switch {
	case b.skip != "" || (b.lang == "text" && b.file == ""):
		return nil
	case b.file != "":
		text, err := r.confine(b.text)
		return cmp.Or(err, os.WriteFile(filepath.Join(r.dir(), b.file), []byte(text), 0o666))
	case b.lang == "sh":
		return r.shell(b.text)
	case b.lang == "python" && b.hidden:
		r.pythonStart += b.text
		return nil
	case b.lang == "python":
		program := r.pythonStart + b.text
		r.pythonStart = ""
		return r.enter("python - <<'END_OF_BLOCK'\n" + program + "END_OF_BLOCK\n")
	case b.lang == "go":
		return findInTests(b.text)
	case b.lang == "json":
		return json.Unmarshal([]byte(b.text), new(any))
	}
	return fmt.Errorf("nothing runs a block of %q: call it text if it is output, or mark the block", b.lang)
}

// shell enters the commands of text one at a time. Bash says where each ends.
func (r *reader) shell(text string) error {
	command := ""
	for line := range strings.Lines(shellComment.ReplaceAllString(text, "")) {
		command += line
		complaint, err := exec.Command("bash", "-n", "-c", command).CombinedOutput()
		if err != nil || len(complaint) > 0 || strings.HasSuffix(line, "\\\n") {
			continue
		}
		if err := r.enter(command); err != nil {
			return err
		}
		command = ""
	}
	if command != "" {
		return fmt.Errorf("this is no whole command: %s", command)
	}
	return nil
}

var (
	addrFlag     = regexp.MustCompile(`(--addr[ =]|GYMD_ADDR=)\S*:(\d+)`)
	adminFlag    = regexp.MustCompile(`(--admin-addr[ =]|GYMD_ADMIN_ADDR=)\S+`)
	shellComment = regexp.MustCompile(`(?m)(^| +)# .*`)
	background   = regexp.MustCompile(`\s&\s*$`)
	urlHost      = regexp.MustCompile(`\b(?:http|ws)s?://[\w.:\[\]-]+`)
	localPort    = regexp.MustCompile(`^(\w+)://(?:127\.0\.0\.1|localhost):(\d+)$`)
	// These change the machine or reach beyond it. With no URL, bench and reinforce go to the real port 8000.
	outside = regexp.MustCompile(`(?m)(?:^|[\s"'\[])((?:apt|apt-get|brew|claude|docker|git clone|go install|gymd mcp search|helm|kubectl|make|npm|npx|pip3?|sudo|uvx?)[\s,"']|gymd bench *(?:-|$)|\S*examples/reinforce\S* *$)`)
)

func (r *reader) enter(command string) error {
	port := "8000"
	if addr := addrFlag.FindStringSubmatch(command); addr != nil {
		port = addr[2]
	}
	command = addrFlag.ReplaceAllString(background.ReplaceAllString(command, "\n"), "${1}127.0.0.1:0")
	command = adminFlag.ReplaceAllString(command, "${1}127.0.0.1:0")
	command, err := r.confine(strings.ReplaceAll(command, "go run ./cmd/gymd", "gymd")) // which is already built
	if err != nil {
		return err
	}
	started, err := r.run(command)
	if started != nil {
		if old := r.servers[port]; old != nil {
			old.stop()
		}
		r.servers[port] = started
	}
	return err
}

// confine points the URLs in text at the page's own servers, and refuses text that would reach anything else.
func (r *reader) confine(text string) (string, error) {
	var errs []error
	if found := outside.FindStringSubmatch(text); found != nil {
		errs = append(errs, fmt.Errorf("a test can't run %q: mark the block", found[1]))
	}
	text = urlHost.ReplaceAllStringFunc(text, func(url string) string {
		if local := localPort.FindStringSubmatch(url); local != nil && r.servers[local[2]] != nil {
			return local[1] + "://" + r.servers[local[2]].addr
		}
		errs = append(errs, fmt.Errorf("the page has started no server at %s: start one in a hidden block, or mark the block", url))
		return url
	})
	return text, errors.Join(errs...)
}
