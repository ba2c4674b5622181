package envcore

import "fmt"

// A Mode says whom an environment is serving. The zero value is Simulation.
type Mode uint8

const (
	// Simulation serves trainers, who may reset, step, and read state and rewards.
	Simulation Mode = iota
	// Production serves agents, who may only list and call tools.
	Production
)

var modes = [...]Mode{Simulation, Production}

// String returns "simulation" or "production".
func (m Mode) String() string {
	switch m {
	case Simulation:
		return "simulation"
	case Production:
		return "production"
	}
	return fmt.Sprintf("Mode(%d)", uint8(m))
}

// MarshalText returns the mode's name.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a mode's name. It also takes mcp_only, OpenEnv's name for production.
func (m *Mode) UnmarshalText(text []byte) error {
	switch string(text) {
	case "simulation":
		*m = Simulation
	case "production", "mcp_only":
		*m = Production
	default:
		return fmt.Errorf("unknown mode %q: use simulation, production or mcp_only", text)
	}
	return nil
}
