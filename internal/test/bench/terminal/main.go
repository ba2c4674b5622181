// Command terminal measures the served terminal environment on the host's folders and on a Debian root, and prints
// a Markdown table that says which targets are met. It needs Linux and bwrap, and runs from the repository's root:
//
//	GYMD_DEBIAN_ROOT=path/to/root go run ./internal/test/bench/terminal
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

const tasksDir = "internal/test/bench/terminal/testdata/tasks"

var idleEpisodes = flag.Int("idle", 500, "how many idle episodes to open")

// A row's target is its limit.
type row struct {
	title, unit string
	limit       float64
	measure     func(*rig.Server) (float64, error)
}

func main() {
	program := flag.String("gymd", "bin/gymd", "the program to measure")
	rig.Main(func(ctx context.Context) error { return run(ctx, *program, os.Getenv("GYMD_DEBIAN_ROOT")) })
}

func run(ctx context.Context, program, root string) error {
	if root == "" {
		return errors.New("set GYMD_DEBIAN_ROOT to a root from debootstrap")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	fmt.Print(rig.Header("", "The host's folders", "A Debian root", "Target"))
	for _, r := range []row{
		{"A new episode's first command", "ms", 25, firstCommand(bareTask)},
		{"The same, if the task brings files", "ms", 25, firstCommand(taskWithFiles)},
		{"A command that the shell runs itself", "ms", 2, builtinCommand},
		{fmt.Sprintf("Memory of an idle episode, with %d open", *idleEpisodes), "MB", 3, idleMemory},
		{"A fork with 10 MB of changes", "ms", 75, fork},
	} {
		cells, target := []string{r.title}, fmt.Sprintf("%g %s", r.limit, r.unit)
		var worst float64
		for _, image := range []string{"host", root} {
			figure, err := r.on(ctx, program, image)
			if err != nil {
				return fmt.Errorf("%s: %w", r.title, err)
			}
			cells, worst = append(cells, fmt.Sprintf("%.3g %s", figure, r.unit)), max(worst, figure)
		}
		if worst > r.limit {
			target += ", missed"
		}
		fmt.Print(rig.Row(append(cells, target)...))
	}
	return nil
}

// on measures a server of its own, so that no row meets what another has left.
func (r row) on(ctx context.Context, program, image string) (float64, error) {
	server, err := rig.Start(ctx, ".", func(port string) []string {
		return []string{program, "serve", "terminal", "--addr", "127.0.0.1:" + port, "--tasks", tasksDir, "--image", image}
	})
	if err != nil {
		return 0, err
	}
	defer server.Stop()
	return r.measure(server)
}
