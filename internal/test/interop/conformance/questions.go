//nolint:staticcheck // the suite requires sampling, which is deprecated
package main

import "github.com/modelcontextprotocol/go-sdk/mcp"

type object = map[string]any

func askModel(prompt string) *mcp.CreateMessageParams {
	return &mcp.CreateMessageParams{MaxTokens: 100, Messages: []*mcp.SamplingMessage{{Role: "user", Content: text("%s", prompt)}}}
}

func askUser(field, jsonType string) *mcp.ElicitParams {
	return form("Fill in "+field+".", object{field: object{"type": jsonType}}, field)
}

func form(message string, fields object, required ...string) *mcp.ElicitParams {
	schema := object{"type": "object", "properties": fields}
	if required != nil {
		schema["required"] = required
	}
	return &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: schema}
}

func formWithDefaults() *mcp.ElicitParams {
	return form("Change what is wrong.", object{
		"name":     object{"type": "string", "default": "John Doe"},
		"age":      object{"type": "integer", "default": 30},
		"score":    object{"type": "number", "default": 95.5},
		"status":   object{"type": "string", "default": "active", "enum": []string{"active", "inactive", "pending"}},
		"verified": object{"type": "boolean", "default": true},
	})
}

func formWithEnums() *mcp.ElicitParams {
	untitled := object{"type": "string", "enum": []string{"option1", "option2", "option3"}}
	titled := []object{{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}}
	return form("Choose.", object{
		"untitledSingle": untitled,
		"untitledMulti":  object{"type": "array", "items": untitled},
		"titledSingle":   object{"type": "string", "oneOf": titled},
		"titledMulti":    object{"type": "array", "items": object{"anyOf": titled}},
		"legacyEnum":     object{"type": "string", "enum": []string{"opt1", "opt2"}, "enumNames": []string{"One", "Two"}},
	})
}
