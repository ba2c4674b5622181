// Package doctest has only tests, which hold the README and the docs to what gymd does.
//
// The fenced blocks of a page run in order, in a folder of their own that looks like a clone:
//
//   - sh: each command must succeed. One that starts a server goes on running, on a free port
//     that stands for 127.0.0.1:8000, or its --addr, until the next server takes that place.
//   - python: runs as a program, with the gymd client importable.
//   - go: its lines must be in a tested Go file, such as those under snippets.
//     There base+" stands for "http://127.0.0.1:8000.
//   - yaml: is served as an environment file, once the rest of the page has run.
//   - json: must be valid.
//   - text: is output or a drawing, and is left alone.
//
// A comment on the line above a block changes that:
//
//	<!-- test: skip REASON -->   The block doesn't run. Its gymd commands and flags must still exist.
//	<!-- test: file NAME -->     The block is saved as NAME, for later blocks.
//
// A block between the lines <!-- and --> runs too, unseen by readers, to start a server or make
// a file. If it is Python, it becomes the start of the next Python block.
package doctest
