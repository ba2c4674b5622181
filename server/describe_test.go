package server_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envs/wordle"
	"github.com/gymd-dev/gymd/server"
)

func TestAnActionBesideToolsIsTheRootOfItsSchema(t *testing.T) {
	s, err := server.New(server.Config{}, wordle.Kind)
	require.NoError(t, err)
	defer s.Close()
	get := func(path string) string {
		reply := httptest.NewRecorder()
		s.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1"+path, nil))
		require.True(t, json.Valid(reply.Body.Bytes()), reply.Body)
		return reply.Body.String()
	}

	schemas := doc(get("/schema"))
	assert.Equal(t, "EnvironmentAction", schemas.at("action.title"))
	assert.Equal(t, []any{"message"}, schemas.at("action.required"))
	assert.Equal(t, []any{"tool_name"}, schemas.at("action.$defs.CallToolAction.required"))

	const forms = "paths./step.post.requestBody.content.application/json.schema.properties.action.anyOf"
	api := doc(get("/openapi.json"))
	assert.Equal(t, "CallToolAction", api.at(forms+".0.title"))
	assert.Equal(t, "EnvironmentAction", api.at(forms+".1.title"))
}
