// Package peer runs the programs that interoperability tests talk to: this module's
// commands, and clients and servers written by others.
//
// Every process belongs to a test and ends with it. Its output is logged if the test fails.
package peer
