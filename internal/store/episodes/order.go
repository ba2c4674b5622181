package episodes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/internal/store"
)

// An Order is a key to sort by: rising, or falling if it starts with a minus.
type Order string

// The orders of episodes and of groups.
var (
	EpisodeOrders = []Order{"id", "-id", "reward", "-reward", "steps", "-steps"}
	GroupOrders   = []Order{"id", "-id", "rollouts", "-rollouts", "mean", "-mean", "spread", "-spread", "faults", "-faults"}
)

// sortBy keeps the order of ties. An item that has no value, such as a fault's reward, comes last in either direction.
func sortBy[T any](items []T, order Order, valueOf func(item T, key string) *float64) {
	key, falling := strings.CutPrefix(string(order), "-")
	type place struct {
		missing, index int
		value          float64
	}
	places := make([]place, len(items))
	for i := range items {
		places[i].index = i
		if value := valueOf(items[i], key); value == nil {
			places[i].missing = 1
		} else if places[i].value = *value; falling {
			places[i].value = -*value
		}
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(a.missing-b.missing, cmp.Compare(a.value, b.value), a.index-b.index)
	})
	unsorted := slices.Clone(items)
	for i, p := range places {
		items[i] = unsorted[p.index]
	}
}

func episodeKey(key string, id int64, steps int, total *float64) *float64 {
	switch {
	case key == "steps":
		return new(float64(steps))
	case key != "reward":
		return new(float64(id))
	case total == nil:
		return nil
	}
	return new(store.Rounded(*total))
}

// A Page is a part of a sorted list. With no Limit it goes to the end.
type Page struct{ Offset, Limit int }

func pageOf[T any](items []T, page Page) []T {
	items = items[min(page.Offset, len(items)):]
	return items[:min(cmp.Or(page.Limit, len(items)), len(items))]
}
