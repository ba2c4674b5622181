// Counter serves an environment of its own, with the flags of gymd serve.
package main

import "github.com/gymd-dev/gymd/server/cli"

func main() { cli.Main(kind) }
