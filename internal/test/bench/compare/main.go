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
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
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
	c := comparison{python: os.Getenv("GYMD_PYTHON")}
	flag.StringVar(&c.gymd, "gymd", "", "the gymd `binary` to measure (default: build this checkout)")
	flag.IntVar(&c.rounds, "rounds", 9, "rounds for each scenario; the slow rivals run in every third")
	flag.DurationVar(&c.duration, "duration", time.Second, "length of one round on one server")
	flag.IntVar(&c.held, "held", 10_000, "open sessions when measuring memory")
	scenarios := flag.String("scenarios", strings.Join(scenarioNames(), ","), "the scenarios to run, separated by commas")
	floorAddr := flag.String("serve-floor", "", "only serve the floor, at this `address`")
	sdkAddr := flag.String("serve-sdk", "", "only serve the bare SDK server, at this `address`")
	rig.Main(func(ctx context.Context) error {
		if *floorAddr != "" {
			return serve(ctx, *floorAddr, floor())
		} else if *sdkAddr != "" {
			return serve(ctx, *sdkAddr, bareSDK())
		}
		return c.run(ctx, *scenarios)
	})
}

func (c *comparison) run(ctx context.Context, scenarios string) error {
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
		if _, err := rig.Output(ctx, nil, "go", "build", "-o", c.gymd, "github.com/gymd-dev/gymd/cmd/gymd"); err != nil {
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
		log.Printf("measuring %s", row.name)
		serving := slices.DeleteFunc(slices.Clone(columns), func(who contender) bool { return slices.Contains(who.skips, row.scenario) })
		if results[i], err = row.measure(c, ctx, row.scenario, serving); err != nil {
			return "", fmt.Errorf("%s: %w", row.name, err)
		}
	}
	return contest.table(columns, results), nil
}

func serve(ctx context.Context, addr string, handler http.Handler) error {
	server := &http.Server{Addr: addr, Handler: handler, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server.ListenAndServe()
}
