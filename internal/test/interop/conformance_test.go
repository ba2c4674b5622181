package interop_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

var scenarioVerdict = regexp.MustCompile(`(?m)^([✓✗]) (\S+): (\d+) passed, \d+ failed`)

func TestTheConformanceSuitePasses(t *testing.T) {
	node, modules := peer.Node(t)
	suite := filepath.Join(modules, "@modelcontextprotocol/conformance/dist/index.js")
	base := peer.Serve(t, peer.Build(t, "github.com/gymd-dev/gymd/internal/test/interop/conformance"), "--mode", "production")

	for revision, required := range map[string]int{lastWithSessions: 30, firstModern: 37} {
		for route, url := range map[string]string{"mcp": base + "/mcp", "handle": createHandle(t, base)} {
			t.Run(revision+"/"+route, func(t *testing.T) {
				results := t.TempDir()
				out := peer.Run(t, node, suite, "server", "--url", url, "--requirements", revision, "--output-dir", results)
				passed, failed := requiredScenarios(t, out)
				assert.Empty(t, failed)
				assert.Len(t, passed, required)
				for _, scenario := range passed {
					assertEveryCheckHeld(t, results, scenario)
				}
			})
		}
	}
}

// requiredScenarios reads the suite's summary, which ends with a list of the scenarios
// that the revision doesn't require. One that checked nothing has failed.
func requiredScenarios(t *testing.T, out string) (passed, failed []string) {
	_, summary, found := strings.Cut(out, "=== SUMMARY ===")
	require.True(t, found, out)
	verdicts, optional, _ := strings.Cut(summary, "\nNot scored for ")
	for _, match := range scenarioVerdict.FindAllStringSubmatch(verdicts, -1) {
		switch mark, scenario, checks := match[1], match[2], match[3]; {
		case strings.Contains(optional, " "+scenario+" ("):
		case mark == "✓" && checks != "0":
			passed = append(passed, scenario)
		default:
			failed = append(failed, scenario)
		}
	}
	return passed, failed
}

// assertEveryCheckHeld is stricter than the suite, which passes a scenario despite
// warnings and skipped checks.
func assertEveryCheckHeld(t *testing.T, results, scenario string) {
	files, err := filepath.Glob(filepath.Join(results, "server-"+scenario+"-[0-9]*", "checks.json"))
	require.NoError(t, err)
	require.Len(t, files, 1, scenario)
	data, err := os.ReadFile(files[0])
	require.NoError(t, err)
	var checks []struct{ ID, Status, ErrorMessage string }
	require.NoError(t, json.Unmarshal(data, &checks))
	for _, check := range checks {
		assert.Contains(t, []string{"SUCCESS", "INFO"}, check.Status, "%s, %s: %s", scenario, check.ID, check.ErrorMessage)
	}
}
