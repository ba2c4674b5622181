// Package openspiel has the shapes in which OpenEnv serves OpenSpiel's one-player games.
package openspiel

// The phases of a game.
const (
	Initial  = "initial"
	Playing  = "playing"
	Terminal = "terminal"
)

// terminalPlayer is OpenSpiel's current player in a game that is over.
const terminalPlayer = -4

// ClientFields is embedded in an action. OpenEnv's client sends these with every
// one, and names catch unless told otherwise, so they must change nothing.
type ClientFields struct {
	GameName   string         `json:"game_name,omitempty" jsonschema:"ignored"`
	GameParams map[string]any `json:"game_params,omitempty" jsonschema:"ignored"`
}

// An Observation is a position.
type Observation struct {
	InfoState          []float64 `json:"info_state" jsonschema:"the grid, row by row from the top"`
	LegalActions       []int     `json:"legal_actions"`
	GamePhase          string    `json:"game_phase" validate:"oneof=initial playing terminal"`
	CurrentPlayerID    int       `json:"current_player_id"`
	OpponentLastAction *int      `json:"opponent_last_action"`
}

// Observe describes a position. A terminal one has no player and no legal actions.
func Observe(phase string, grid []float64, legalActions []int) Observation {
	if phase == Terminal {
		return Observation{InfoState: grid, GamePhase: phase, CurrentPlayerID: terminalPlayer}
	}
	return Observation{InfoState: grid, GamePhase: phase, LegalActions: legalActions}
}

// A State names the game. It holds nothing about the position.
type State struct {
	GameName       string         `json:"game_name"`
	AgentPlayer    int            `json:"agent_player"`
	OpponentPolicy string         `json:"opponent_policy"`
	GameParams     map[string]any `json:"game_params"`
	NumPlayers     int            `json:"num_players"`
}

// StateOf returns the state of the named game, with OpenEnv's defaults.
func StateOf(game string) State {
	return State{GameName: game, OpponentPolicy: "random", NumPlayers: 1}
}
