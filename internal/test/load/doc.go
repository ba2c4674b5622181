// Package load holds the tests that load changes only how long things take. They run a real server,
// with its limits scaled down so that the work outlasts a step's deadline within seconds.
// With -full they keep the default limits:
//
//	go test ./internal/test/load -v -count 1 -timeout 30m -parallel 1 -full
package load
