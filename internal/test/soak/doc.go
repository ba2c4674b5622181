// Package soak holds the test that a server keeps its well-behaved clients and its memory,
// among clients that come and go and clients that misbehave. Flags choose its size:
//
//	go test ./internal/test/soak -v -count 1 -timeout 20m -run TestSoak -sockets 10000 -duration 10m
package soak
