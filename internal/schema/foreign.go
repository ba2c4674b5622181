package schema

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// Rejects reports whether a schema that someone else wrote, in any Go form, refuses
// the JSON in data. A schema that can't be read refuses nothing.
func Rejects(schema any, data []byte) bool {
	var s jsonschema.Schema
	var value any
	text, err := json.Marshal(schema)
	if err != nil || json.Unmarshal(text, &s) != nil || json.Unmarshal(data, &value) != nil {
		return false
	}
	resolved, err := s.Resolve(nil)
	return err == nil && resolved.Validate(value) != nil
}
