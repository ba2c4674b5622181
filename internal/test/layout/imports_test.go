package layout

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A rule keeps some packages from importing others. Names are relative to the module
// if they are in it, and x/... is x with all that is below it.
type rule struct {
	why          string
	from, banned []string
	except       []string // of from
	directOnly   bool     // what they import may import the banned ones
}

var rules = []rule{
	{why: "imports point from cmd to server, client and envs, and from those to envcore",
		from: []string{"envcore/..."}, banned: []string{"server/...", "client/...", "envs/..."}},
	{why: "server and client share only the wire types, and know no particular environment",
		from: []string{"server/..."}, banned: []string{"client/...", "envs/..."}},
	{why: "server and client share only the wire types, and know no particular environment",
		from: []string{"client/..."}, banned: []string{"server/...", "envs/..."}},
	{why: "server alone joins the trainers' transports to the agents'",
		from: []string{"server/internal/..."}, banned: []string{"server/internal/trainer", "server/internal/agent"}},
	{why: "the session table knows no transport",
		from:   []string{"server/internal/session"},
		banned: []string{"github.com/gorilla/websocket", "server/internal/httpx", "server/internal/socket", "server/internal/replica"}},
	{why: "the server's plumbing knows no session",
		from:   []string{"server/internal/httpx", "server/internal/memory", "server/internal/metrics", "server/internal/console"},
		banned: []string{"server/internal/session"}},
	{why: "an environment doesn't know how it is served",
		from: []string{"envs/..."}, banned: []string{"server/...", "client/..."}},
	{why: "envcore knows no transport, and reaches a sandbox or a store only through an interface",
		from:   []string{"envcore"},
		banned: []string{"net", "net/http/...", "github.com/gorilla/websocket", "internal/wire", "internal/store", "envcore/sandbox"}},
	{why: "the engine imports the contract, and the contract doesn't import the engine",
		from: []string{"envcore", "internal/driver"}, banned: []string{"internal/engine/..."}},
	{why: "the contract and the engine both import the driver's interfaces",
		from: []string{"internal/driver"}, banned: []string{"envcore/..."}},
	{why: "the engine knows no transport, and reaches a store only through an interface",
		from: []string{"internal/engine"}, banned: []string{"net/http/...", "github.com/gorilla/websocket", "internal/store/..."}},
	{why: "only tests use test rigs",
		from: []string{"cmd/...", "server/...", "client/...", "envcore/...", "envs/..."}, banned: []string{"internal/test/..."}},
	{why: "environments and examples use only what an outside author can, but for terminal, whose shell is no public interface",
		from: []string{"envs/...", "examples/..."}, except: []string{"envs/terminal"}, banned: []string{"internal/..."}, directOnly: true},
}

func TestImportsPointOneWay(t *testing.T) {
	imports := readImports(t, os.DirFS("../../.."))
	for _, r := range rules {
		for _, pattern := range r.from {
			assert.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(imports)), matcher(pattern)), "no package is %s", pattern)
		}
	}
	for _, violation := range violations(imports) {
		t.Error(violation)
	}
}

func TestAWrongImportIsFound(t *testing.T) {
	for _, chain := range []string{
		"envcore/rubric → envs/math",
		"server/cli → internal/a → internal/b → client",
		"client → server",
		"server/internal/agent → server/internal/trainer",
		"envs/echo → server/cli",
		"envcore → internal/schema → net/http",
		"envcore → internal/engine",
		"cmd/gymd → internal/test/testenv",
		"envs/echo → internal/jsonx",
	} {
		files, names := fstest.MapFS{}, strings.Split(chain, " → ")
		for i, imported := range names[1:] {
			if imported != "net/http" {
				imported = module + imported
			}
			files[names[i]+"/x_darwin.go"] = &fstest.MapFile{Data: fmt.Appendf(nil, "package x\nimport %q", imported)}
		}
		found := violations(readImports(t, files))
		require.Len(t, found, 1, chain)
		assert.Contains(t, found[0], chain+":")
	}
}

const module = "github.com/gymd-dev/gymd/"

// readImports maps each package to what it imports on any system, its tests aside.
func readImports(t *testing.T, files fs.FS) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			imports[path.Dir(name)] = append(imports[path.Dir(name)], strings.TrimPrefix(imported, module))
		}
		return nil
	}))
	return imports
}

// violations gives the shortest chain of imports from each package to each that is banned for it.
func violations(imports map[string][]string) (found []string) {
	for _, r := range rules {
		for _, start := range slices.Sorted(maps.Keys(imports)) {
			if !matcher(r.from...)(start) || matcher(r.except...)(start) {
				continue
			}
			chains := map[string]string{start: start}
			for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
				for _, imported := range imports[queue[0]] {
					if chains[imported] != "" {
						continue
					}
					chains[imported] = chains[queue[0]] + " → " + imported
					if matcher(r.banned...)(imported) {
						found = append(found, chains[imported]+": "+r.why)
					} else if !r.directOnly {
						queue = append(queue, imported)
					}
				}
			}
		}
	}
	return found
}

func matcher(patterns ...string) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			root, tree := strings.CutSuffix(pattern, "/...")
			return name == root || (tree && strings.HasPrefix(name, root+"/"))
		})
	}
}
