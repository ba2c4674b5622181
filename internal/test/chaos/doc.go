// Package chaos holds the tests of real gymd processes in trouble: cut connections, kills,
// SIGTERM, too few file descriptors, and replicas that restart behind nginx.
package chaos
