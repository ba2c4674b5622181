package rubric_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
)

// As a Spec's Rubric, this would be given the transcript after each step.
func Example() {
	reward := rubric.Sum(
		rubric.Named("correct", rubric.Numeric(rubric.Argument("submit", "answer"), 0)),
		rubric.Weight(0.25, rubric.Named("looked", rubric.Called("get_task"))),
	)
	score, err := reward.Score(context.Background(), &envcore.Transcript{
		Task: envcore.Task{Prompt: "What is 9 times 200?", Answer: "1800"},
		Steps: []envcore.Step{
			{Tool: "get_task"},
			{Tool: "submit", Action: json.RawMessage(`{"answer": "The answer is $1,800."}`)},
		},
		Done: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(score.Value, score.Parts)
	// Output: 1.25 map[correct:1 looked:1]
}

func ExampleFinalNumber() {
	fmt.Println(rubric.FinalNumber(`6 of the 8 are red, so \boxed{0.75}`))
	fmt.Println(rubric.FinalNumber("The answer is 17 or 18."))
	// Output:
	// 3/4 <nil>
	// <nil> there are several numbers that could be the final one
}
