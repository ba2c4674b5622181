// Command compare measures gymd beside its floor and beside OpenEnv, and prints a
// Markdown table. Run it from the repository, on Linux with two cores or more:
//
//	GYMD_PYTHON=.venv/bin/python go run ./internal/bench/compare
//
// To add a row, add to rows. To add a column, add to contenders.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// A comparison holds the settings of one run.
type comparison struct {
	gymd, python string // paths of programs; python may be empty
	rounds       int
	duration     time.Duration
	held         int
	serverCore   string
}

func main() {
	log.SetFlags(0)
	c := comparison{python: os.Getenv("GYMD_PYTHON")}
	flag.StringVar(&c.gymd, "gymd", "", "the gymd `binary` to measure (default: build this checkout)")
	flag.IntVar(&c.rounds, "rounds", 9, "rounds for each scenario; the slow rivals run in every third")
	flag.DurationVar(&c.duration, "duration", time.Second, "length of one round on one server")
	flag.IntVar(&c.held, "held", 10_000, "open sessions when measuring memory")
	scenarios := flag.String("scenarios", scenarioNames(), "the scenarios to run, separated by commas")
	floorAddr := flag.String("serve-floor", "", "only serve the floor, at this `address`")
	flag.Parse()
	if *floorAddr != "" {
		log.Fatal(serveFloor(*floorAddr))
	}
	if err := c.run(*scenarios); err != nil {
		log.Fatal("compare: ", err)
	}
}

func (c *comparison) run(scenarios string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, err := chooseRows(scenarios)
	if err != nil {
		return err
	}
	if c.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if c.python == "" {
		log.Print("leaving OpenEnv out: set GYMD_PYTHON to a Python that has the openenv package")
	}
	if c.gymd == "" {
		dir, err := os.MkdirTemp("", "gymd-compare")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		c.gymd = filepath.Join(dir, "gymd")
		if _, err := output(ctx, "go", "build", "-o", c.gymd, "github.com/gymd-dev/gymd/cmd/gymd"); err != nil {
			return err
		}
	}
	setting, err := c.describeSetting(ctx)
	if err != nil {
		return err
	}
	if c.serverCore, err = pinLoad(ctx); err != nil {
		return err
	}
	columns := c.contenders()
	results := make([]samples, len(chosen))
	for i, row := range chosen {
		log.Printf("measuring %s", row.scenario)
		if results[i], err = row.measure(c, ctx, row.scenario, columns); err != nil {
			return fmt.Errorf("%s: %w", row.scenario, err)
		}
	}
	_, err = fmt.Printf("%s\n%s\n", table(chosen, columns, results), setting)
	return err
}

// output runs a program to its end. What it says on stderr goes to the user.
func output(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...) //nolint:gosec // programs that the user chose
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("running %s: %w", name, err)
	}
	return string(out), nil
}
