// Package shell gives each episode a confined Linux machine with a shell.
//
// A [Host] starts machines. A [Machine] runs the policy's commands, reads and writes its files, forks, and runs
// a verifier as a [Job] that the policy can't reach. Whatever the policy causes is a [Result] or a [Refusal].
// Any other error is a fault.
package shell
