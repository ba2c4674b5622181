// Package chaos holds the test that no step is lost or doubled, while connections are
// cut and the server is killed.
package chaos
