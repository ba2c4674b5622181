// Package envs lists the environments that gymd bundles.
package envs

import (
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/codegen"
	"github.com/gymd-dev/gymd/envs/coding"
	"github.com/gymd-dev/gymd/envs/connect4"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/envs/game2048"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/envs/python"
	"github.com/gymd-dev/gymd/envs/shop"
	"github.com/gymd-dev/gymd/envs/terminal"
	"github.com/gymd-dev/gymd/envs/wordle"
)

// All returns the bundled environments. The first is the default.
func All() []*envcore.Kind {
	return []*envcore.Kind{
		echo.Kind, game2048.Kind, catch.Kind, codegen.Kind, coding.Kind, connect4.Kind, math.Kind, python.Kind, shop.Kind,
		terminal.Kind, wordle.Kind,
	}
}
