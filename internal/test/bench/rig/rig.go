// Package rig holds what the benchmarks share: servers on loopback, their CPU time and memory, and Markdown tables.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Main parses the flags and runs a benchmark, whose context a signal ends. An error gives the exit status 1.
func Main(run func(context.Context) error) {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// Median returns the middle value, or the mean of the two in the middle.
func Median[T ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Row returns a line of a table.
func Row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// Header returns the first two lines of a table.
func Header(cells ...string) string {
	return Row(cells...) + Row(slices.Repeat([]string{"---"}, len(cells))...)
}

// Columns returns a table of the given columns, each of which starts with its heading.
func Columns(columns ...[]string) (table string) {
	line := Header
	for i := range columns[0] {
		var cells []string
		for _, column := range columns {
			cells = append(cells, column[i])
		}
		table, line = table+line(cells...), Row
	}
	return table
}

// Output runs a program to its end. What it says on stderr goes to the user.
func Output(ctx context.Context, stdin []byte, command ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...) //nolint:gosec // programs that the user chose
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", command[0], err)
	}
	return out, nil
}

// Call runs a program that reads JSON from stdin and writes JSON to stdout.
func Call[Out any](ctx context.Context, input any, command ...string) (result Out, _ error) {
	data, err := json.Marshal(input)
	if err == nil {
		data, err = Output(ctx, data, command...)
	}
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(data, &result)
}
