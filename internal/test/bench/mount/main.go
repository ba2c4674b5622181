// Command mount measures what mounting adds to a call, and a reset from a warm
// pool, and prints a Markdown table. It fails if a figure misses its target.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
)

const (
	maxAdded = 300 * time.Microsecond
	maxReset = 10 * time.Millisecond
)

func main() {
	upstream.Main()
	rig.Main(run)
}

func run(context.Context) error {
	one := upstream.New()
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return one }, nil))
	defer remote.Close()
	columns := [][]string{{"medians", "a call, made directly", "the same as a mounted tool", "added by mounting", "a new upstream, made directly", "a reset from a warm pool"}}
	var missed []error
	for _, server := range []mount.Server{{Label: "stdio", Command: upstream.Command()}, {Label: "HTTP", URL: remote.URL}} {
		f, err := measure(server)
		if err != nil {
			return fmt.Errorf("%s: %w", server.Label, err)
		}
		added := f.mounted - f.direct
		columns = append(columns, []string{
			server.Label, milliseconds(f.direct), fmt.Sprintf("%s, **%.2f×**", milliseconds(f.mounted), f.mounted.Seconds()/f.direct.Seconds()),
			milliseconds(added), milliseconds(f.cold), milliseconds(f.reset),
		})
		if added > maxAdded || f.reset >= maxReset {
			missed = append(missed, fmt.Errorf("%s: mounting may add %v to a call, and a reset must take under %v", server.Label, maxAdded, maxReset))
		}
	}
	fmt.Print(rig.Columns(columns...))
	if python := os.Getenv("GYMD_PYTHON"); python != "" {
		missed = append(missed, comparePython(python))
	} else {
		fmt.Fprintln(os.Stderr, "set GYMD_PYTHON to a Python that has fastmcp to measure a Python server too")
	}
	return errors.Join(missed...)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }
