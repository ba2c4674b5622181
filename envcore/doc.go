// Package envcore is the contract between gymd and a reinforcement-learning environment.
//
// An author implements [Environment], or embeds [MCPEnvironment] and writes tools,
// and describes the result once with [Define]. The [Kind] that it returns can be
// served by package server, or stepped in a test by package envtest.
//
// Every request, from any transport, takes one step path. It validates, sets the
// deadline, dispatches, scores and counts, and it keeps two kinds of failure apart.
// What the policy caused, such as bad tool arguments, is an observation and is scored.
// What the infrastructure caused, such as a panic, is a fault: an [Error] with no
// reward, which ends the episode.
package envcore
