package mount_test

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

const sdkFastMCP = "mcp.server.fastmcp.FastMCP"

func inPython(interpreter, framework, atImport string) mount.Server {
	return mount.Server{
		Label: "up", Python: "server.py:mcp", Dir: "testdata", Interpreter: interpreter, PoolSize: 1,
		Env: map[string]string{"FRAMEWORK": framework, "AT_IMPORT": atImport},
	}
}

func episodeOf(t *testing.T, kind *envcore.Kind) session {
	env := envtest.New(t, kind)
	env.Reset(nil)
	return env
}

// eval evaluates an expression in the episode's process.
func eval(t *testing.T, env session, code string) string {
	t.Helper()
	return value[string](t, env, "up__run", args{"code": code})
}

func pidIn(t *testing.T, env session, code string) int {
	t.Helper()
	pid, err := strconv.Atoi(eval(t, env, code))
	require.NoError(t, err)
	return pid
}

func TestPythonServersAreImportedOnceAndForked(t *testing.T) {
	t.Setenv("PRIVATE", "gymd's own")
	for framework, python := range map[string]func(testing.TB) string{
		"fastmcp.FastMCP": peer.Python, sdkFastMCP: peer.Python, "mcp.server.mcpserver.MCPServer": peer.PythonMCP2,
	} {
		t.Run(framework, func(t *testing.T) {
			kind := kindOf(t, inPython(python(t), framework, ""))
			a, b := episodeOf(t, kind), episodeOf(t, kind)
			require.Equal(t, "['é']", eval(t, a, "notes.append('é') or notes"))
			require.Equal(t, "[]", eval(t, b, "notes"))
			require.Equal(t, eval(t, a, "importer"), eval(t, b, "os.getppid()"))
			require.NotEqual(t, eval(t, a, "random.random()"), eval(t, b, "random.random()"))
			require.Equal(t, "None", eval(t, a, "os.getenv('PRIVATE')"))
			if framework == "fastmcp.FastMCP" { // the others set up logging for themselves
				require.Equal(t, "[]", eval(t, a, "sys.modules['logging'].root.handlers"))
			}
		})
	}
}

func TestLowLevelPythonServer(t *testing.T) {
	for target, python := range map[string]func(testing.TB) string{"lowlevel.py:server": peer.Python, "lowlevel:server": peer.PythonMCP2} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			env := episodeOf(t, kindOf(t, mount.Server{Label: "up", Python: target, Dir: "testdata", Interpreter: python(t)}))
			require.Equal(t, "ran", eval(t, env, ""))
		})
	}
}

func TestPythonEpisodesShareNothingThatTheImportMade(t *testing.T) {
	for _, c := range []struct {
		atImport, code, logged string
		same                   bool
	}{
		{"import numpy.random", "numpy.random.rand()", "", false},
		{"mcp.run()", "random.random()", "", false},
		{"word = random.random()", "word", "draws random numbers", false},
		{"import numpy; numpy.random.seed(1)", "numpy.random.rand()", "draws random numbers", true},
		{"own = random.Random()", "own.random()", "makes a random number generator", false},
		{"import numpy; own = numpy.random.default_rng()", "own.random()", "makes a random number generator", false},
		{"f = open(__file__, 'rb', 0)", "f.read(9)", "leaves a file or a socket open", true},
		{"import threading; t = threading.Timer(99, int); t.start()", "t.is_alive() or os.getpid()", "starts a thread", true},
		{"p = subprocess.Popen(['sleep', '99'])", "p.pid", "starts a process", false},
	} {
		t.Run(c.atImport, func(t *testing.T) {
			t.Parallel()
			var log logBook
			kind := define(open(t, mount.Options{Logger: log.logger()}, inPython(peer.Python(t), sdkFastMCP, c.atImport)), envcore.Spec{})
			a, b := episodeOf(t, kind), episodeOf(t, kind)
			require.Equal(t, c.same, eval(t, a, c.code) == eval(t, b, c.code))
			require.Equal(t, c.logged != "", eval(t, a, "importer") == eval(t, a, "os.getpid()"))
			require.Contains(t, log.String(), c.logged)
		})
	}
}

func TestPythonServerReadsItsEpisodeDirAtImport(t *testing.T) {
	t.Parallel()
	s := inPython(peer.PythonMCP2(t), "mcp.server.mcpserver.MCPServer", "folder = os.environ['DATA']")
	s.Env["DATA"], s.EpisodeFiles = mount.EpisodeDir, t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(s.EpisodeFiles, "a"), nil, 0o600))
	kind := kindOf(t, s)
	require.Equal(t, "[]", eval(t, episodeOf(t, kind), "os.remove(folder + '/a') or os.listdir(folder)"))
	require.Equal(t, "['a']", eval(t, episodeOf(t, kind), "os.listdir(folder)"))
}

func TestPythonServerFailsAsACommandDoes(t *testing.T) {
	t.Parallel()
	var log logBook
	s := inPython(peer.Python(t), sdkFastMCP, "")
	s.CallTimeout = time.Second
	m := open(t, mount.Options{Logger: log.logger()}, s)
	env := episodeOf(t, define(m, envcore.Spec{}))
	for code, want := range map[string]string{"print('last words') or os._exit(3)": "execution_error", "time.sleep(99)": "timeout"} {
		before := eval(t, env, "os.getpid()")
		require.Equal(t, want, env.Call("up__run", args{"code": code}).Observation.Error.Type)
		require.NotEqual(t, before, eval(t, env, "os.getpid()"))
	}
	require.Regexp(t, `exit status 3.*last words`, log.String())

	for _, victim := range []string{"os.getpid()", "os.getppid()"} {
		env.Reset(nil)
		_, err := env.TryCall("up__run", args{"code": "os.kill(" + victim + ", 9) or time.sleep(99)"})
		requireFault(t, err, envcore.ReasonUpstream, "signal: killed")
	}

	env.Reset(nil)
	parent, own := pidIn(t, env, "os.getppid()"), pidIn(t, env, "os.getpid()")
	require.NoError(t, m.Close())
	require.ErrorIs(t, syscall.Kill(parent, 0), syscall.ESRCH)
	require.ErrorIs(t, syscall.Kill(own, 0), syscall.ESRCH)
}

func TestPythonServerThatCannotStart(t *testing.T) {
	for _, c := range []struct{ target, atImport, want string }{
		{"server.py", "", "must be FILE:NAME"},
		{"server.py:notes", "", "notes is a list, not an instance of FastMCP"},
		{"server.py:mcp", "raise ValueError('bad key ' + 's3cret' + '-key')", "ValueError: bad key [hidden]"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			s := inPython(peer.Python(t), sdkFastMCP, c.atImport)
			s.Python, s.Secrets = c.target, []string{"s3cret-key"}
			_, err := mount.Open(t.Context(), mount.Options{}, s)
			require.ErrorContains(t, err, c.want)
		})
	}
}
