package mount

import "github.com/gymd-dev/gymd/internal/engine"

func init() {
	engine.MountedTools = func(m any) (all []engine.MountedTool) {
		for _, s := range m.(*Mount).servers {
			for _, name := range s.names() {
				t := s.catalog[name]
				all = append(all, engine.MountedTool{Tool: t.Tool, Label: s.Label, OfferedAs: t.offeredAs})
			}
		}
		return all
	}
}
