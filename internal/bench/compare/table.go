package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// table returns the medians as Markdown. results has one element for each row.
// The ratio is that of the first column to the second.
func table(rows []row, columns []contender, results []samples) string {
	subject, baseline := columns[0].name, columns[1].name
	header := []string{""}
	for _, column := range columns {
		header = append(header, column.name)
	}
	header = append(header, fmt.Sprintf("%s's cost ÷ %s's (range)", subject, baseline))
	text := tableLine(header) + tableLine(slices.Repeat([]string{"---"}, len(header)))
	for i, row := range rows {
		cells := []string{row.title}
		for _, column := range columns {
			cell := "n/a"
			if rounds := results[i][column.name]; rounds != nil {
				cell = row.cell(rounds)
			}
			cells = append(cells, cell)
		}
		text += tableLine(append(cells, ratioCell(results[i][subject], results[i][baseline])))
	}
	return text
}

func tableLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func cpuCell(rounds []sample) string {
	rate := medianOf(rounds, func(s sample) float64 { return s.PerSecond })
	return fmt.Sprintf("%s/s, %s µs", threeDigits(rate), threeDigits(1e6*medianCost(rounds)))
}

func memoryCell(rounds []sample) string {
	return fmt.Sprintf("%s KB, %s open", threeDigits(medianCost(rounds)/1000), withCommas(rounds[0].Connections))
}

// ratioCell compares rounds that ran next to each other, as they met the same noise.
func ratioCell(subject, baseline []sample) string {
	ratios := make([]float64, min(len(subject), len(baseline)))
	if len(ratios) == 0 {
		return "n/a"
	}
	for i := range ratios {
		ratios[i] = subject[i].cost / baseline[i].cost
	}
	return fmt.Sprintf("**%.2f×** (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

func medianCost(rounds []sample) float64 {
	return medianOf(rounds, func(s sample) float64 { return s.cost })
}

func medianOf(rounds []sample, figure func(sample) float64) float64 {
	values := make([]float64, len(rounds))
	for i, s := range rounds {
		values[i] = figure(s)
	}
	return median(values)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// threeDigits rounds a figure to the precision that it has.
func threeDigits(f float64) string {
	if f < 99.95 {
		return fmt.Sprintf("%#.3g", f)
	}
	unit := math.Pow10(int(math.Log10(f)) - 2)
	return withCommas(int(math.Round(math.Round(f/unit) * unit)))
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
