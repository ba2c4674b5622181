// Command compare measures gymd beside its floor, OpenEnv, a bare MCP server and FastMCP, and then its
// batches, store and forks. It prints Markdown tables.
// Run it from the repository, on Linux with two cores or more:
//
//	GYMD_PYTHON=.venv/bin/python go run ./internal/test/bench/compare
//
// To add a row, see contests. To add a column, see their contenders.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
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
	scratch      string // a directory that is removed after the run
}

func main() {
	log.SetFlags(0)
	c := comparison{python: os.Getenv("GYMD_PYTHON")}
	flag.StringVar(&c.gymd, "gymd", "", "the gymd `binary` to measure (default: build this checkout)")
	flag.IntVar(&c.rounds, "rounds", 9, "rounds for each scenario; the slow rivals run in every third")
	flag.DurationVar(&c.duration, "duration", time.Second, "length of one round on one server")
	flag.IntVar(&c.held, "held", 10_000, "open sessions when measuring memory")
	scenarios := flag.String("scenarios", strings.Join(scenarioNames(), ","), "the scenarios to run, separated by commas")
	floorAddr := flag.String("serve-floor", "", "only serve the floor, at this `address`")
	sdkAddr := flag.String("serve-sdk", "", "only serve the bare SDK server, at this `address`")
	flag.Parse()
	if *floorAddr != "" {
		log.Fatal(serve(*floorAddr, floor()))
	}
	if *sdkAddr != "" {
		log.Fatal(serve(*sdkAddr, bareSDK()))
	}
	if err := c.run(*scenarios); err != nil {
		log.Fatal("compare: ", err)
	}
}

func (c *comparison) run(scenarios string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, err := chooseContests(strings.Split(scenarios, ","))
	if err != nil {
		return err
	}
	if c.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if c.python == "" {
		log.Print("leaving OpenEnv and FastMCP out: set GYMD_PYTHON to a Python that has the openenv package")
	}
	if c.scratch, err = os.MkdirTemp("", "gymd-compare"); err != nil {
		return err
	}
	defer os.RemoveAll(c.scratch)
	if c.gymd == "" {
		c.gymd = filepath.Join(c.scratch, "gymd")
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
	var tables []string
	for _, contest := range chosen {
		text, err := c.measureTable(ctx, contest)
		if err != nil {
			return err
		}
		tables = append(tables, text)
	}
	_, err = fmt.Printf("%s\n%s\n", strings.Join(tables, "\n"), setting)
	return err
}

func (c *comparison) measureTable(ctx context.Context, contest contest) (text string, err error) {
	columns := contest.contenders(c)
	results := make([]samples, len(contest.rows))
	for i, row := range contest.rows {
		log.Printf("measuring %s", row.scenario)
		if results[i], err = row.measure(c, ctx, row.scenario, columns); err != nil {
			return "", fmt.Errorf("%s: %w", row.scenario, err)
		}
	}
	return contest.table(columns, results), nil
}

func serve(addr string, handler http.Handler) error {
	return (&http.Server{Addr: addr, Handler: handler, ReadHeaderTimeout: time.Minute}).ListenAndServe()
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
