package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

// A ratio divides a figure of a table's first column by that of its second.
type ratio struct {
	heading string // a format for the two names
	figure  func(sample) float64
}

var (
	costRatio = &ratio{"%s's cost ÷ %s's (range)", func(s sample) float64 { return s.cost }}
	rateRatio = &ratio{"rate, %s ÷ %s (range)", func(s sample) float64 { return s.PerSecond }}
)

// table returns the medians as Markdown. results has one element for each row.
func (c contest) table(columns []contender, results []samples) string {
	subject, baseline := columns[0].name, columns[1].name
	header := []string{""}
	for _, column := range columns {
		header = append(header, column.name)
	}
	if c.ratio != nil {
		header = append(header, fmt.Sprintf(c.ratio.heading, subject, baseline))
	}
	text := rig.Header(header...)
	for i, row := range c.rows {
		cells := []string{row.title}
		for _, column := range columns {
			cell := "n/a"
			if rounds := results[i][column.name]; rounds != nil {
				cell = row.cell(rounds)
			}
			cells = append(cells, cell)
		}
		if c.ratio != nil {
			cells = append(cells, c.ratio.cell(results[i][subject], results[i][baseline]))
		}
		text += rig.Row(cells...)
	}
	return text
}

func cpuCell(rounds []sample) string {
	rate := medianOf(rounds, func(s sample) float64 { return s.PerSecond })
	return fmt.Sprintf("%s/s, %s µs", threeDigits(rate), threeDigits(1e6*medianCost(rounds)))
}

func memoryCell(rounds []sample) string {
	return fmt.Sprintf("%s KB, %s open", threeDigits(medianCost(rounds)/1000), humanize.Comma(int64(rounds[0].Connections)))
}

func countCell(rounds []sample) string { return threeDigits(medianCost(rounds)) }

func copyCell(rounds []sample) string { return threeDigits(1e6*medianCost(rounds)) + " µs a copy" }

// cell compares rounds that ran next to each other, as they met the same noise.
func (r *ratio) cell(subject, baseline []sample) string {
	ratios := make([]float64, min(len(subject), len(baseline)))
	if len(ratios) == 0 {
		return "n/a"
	}
	for i := range ratios {
		ratios[i] = r.figure(subject[i]) / r.figure(baseline[i])
	}
	return fmt.Sprintf("**%.2f×** (%.2f to %.2f)", rig.Median(ratios), slices.Min(ratios), slices.Max(ratios))
}

func medianCost(rounds []sample) float64 {
	return medianOf(rounds, func(s sample) float64 { return s.cost })
}

func medianOf(rounds []sample, figure func(sample) float64) float64 {
	values := make([]float64, len(rounds))
	for i, s := range rounds {
		values[i] = figure(s)
	}
	return rig.Median(values)
}

// threeDigits rounds a figure to the precision that it has.
func threeDigits(f float64) string {
	if f < 99.95 {
		return fmt.Sprintf("%#.3g", f)
	}
	unit := math.Pow10(int(math.Log10(f)) - 2)
	return humanize.Comma(int64(math.Round(math.Round(f/unit) * unit)))
}
