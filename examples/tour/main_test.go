package main

func Example() {
	main()
	// Output:
	// reset with seed 7
	// tool echo_message: Return the message unchanged.
	// tool echo_with_length: Return the message and its length in characters.
	// result: {"message":"héllo","length":5}
	// mistake: invalid_args: message: must be a string, not 5
	// steps taken: 2
}
