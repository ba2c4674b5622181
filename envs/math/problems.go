package math

import (
	"fmt"
	"strconv"

	"github.com/gymd-dev/gymd/envcore"
)

const trainSize, testSize = 100_000, 2_000

// splits gives train and test separate ranges of problem numbers.
func splits() []envcore.Split {
	return []envcore.Split{
		{Name: "train", Len: trainSize, Task: problem},
		{Name: "test", Len: testSize, Task: func(i int) envcore.Task { return problem(trainSize + i) }},
	}
}

// A story is a kind of problem. Its text shows all of a, b, c and d, which are from 2 to 21.
type story func(name string, a, b, c, d int) (text string, answer int)

const (
	quantityValues = 20
	variants       = quantityValues * quantityValues * quantityValues * quantityValues

	// The stride shares no factor with variants, so stepping by it visits each one once.
	stride, seed = 98_887, 31_415
)

var names = []string{"Amara", "Bo", "Chen", "Dalia", "Emil", "Farid", "Greta", "Hana", "Ivo", "Jun", "Kofi"}

// problem returns the nth problem. No two have the same story and quantities.
func problem(n int) envcore.Task {
	variant := int((int64(n/len(stories))*stride + seed) % variants)
	var q [4]int
	for i := range q {
		q[i], variant = 2+variant%quantityValues, variant/quantityValues
	}
	text, answer := stories[n%len(stories)](names[n%len(names)], q[0], q[1], q[2], q[3])
	return envcore.Task{Prompt: text, Answer: strconv.Itoa(answer)}
}

// Where a story divides or subtracts, it is built from the answer, which so is whole and positive.
var stories = []story{
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s buys %d notebooks at $%d each and %d pens at $%d each. How many dollars does that cost?",
			name, a, b, c, d), a*b + c*d
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s bakes %d trays of %d rolls, keeps %d rolls, and sells the rest for $%d each. How many dollars do the sales bring in?",
			name, a, b+10, c, d), (a*(b+10) - c) * d
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s has $%d and saves $%d a week. After how many weeks can %[1]s first pay for a $%[4]d bicycle and a $%[5]d lock?",
			name, 5*a+20, b+5, 5*a+20+(b+5)*(c+5)-d, d), c + 5
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s picks %d plums, throws away %d bad ones, and shares the rest equally among %d baskets. Each basket already held %d plums. How many does each hold now?",
			name, a*b+c, c, a, d), b + d
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("A tent costs $%d. %s gets %d%% off, and then pays $%d for delivery and $%d for pegs. How many dollars is that in all?",
			50*a, name, 2*b, c, d), 50*a - a*b + c + d
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s is on a train trip of %d km. The train has gone for %d hours at %d km an hour, and does the rest at %d km an hour. How many hours does the whole trip take?",
			name, a*(b+50)+c*(d+70), a, b+50, d+70), a + c
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s has %d more than %d times as many stamps as a friend. Together they have %d. How many does %[1]s have after giving away %[5]d?",
			name, a+20, b, c+b*c+a+20, d), b*c + a + 20 - d
	},
	func(name string, a, b, c, d int) (string, int) {
		return fmt.Sprintf("%s has a tank with %d litres of water. Each minute %d litres flow in and %d leak out. How many litres are in it after %d minutes?",
			name, 10*a, b+c, c, d), 10*a + b*d
	},
}
