package bench

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/server"
)

const password = "correct-horse/battery-staple"

func TestEveryScenarioSendsTheToken(t *testing.T) {
	for _, scenario := range Scenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			opts := serveGymd(t, server.Config{Token: password})
			opts.Scenario = scenario.Name
			_, err := runBriefly(t, opts)
			require.ErrorContains(t, err, "401")

			opts.Token = password
			_, err = runBriefly(t, opts)
			require.NoError(t, err)
		})
	}
}

func TestAnErrorHidesATokenThatTheServerQuotes(t *testing.T) {
	opts := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get("Authorization")+".", http.StatusUnauthorized)
	}))
	opts.Token = password
	for _, scenario := range Scenarios() {
		opts.Scenario = scenario.Name
		_, err := runBriefly(t, opts)
		require.ErrorContains(t, err, "refused Bearer [token].", scenario.Name)
	}
}

func TestPiecesOfATokenAreHidden(t *testing.T) {
	assert.Equal(t, "got [token]...", hideToken("got correct-ho...", password))
	assert.Equal(t, `"[token]\[token]"`, hideToken(`"correct-horse\/battery-staple"`, password))
	assert.Equal(t, "got [token]", hideToken("got abc", "abc"))
}

func TestATokenThatFitsNoHeaderIsRefusedUnseen(t *testing.T) {
	opts := serve(t, http.NotFoundHandler())
	opts.Token = password + "\n"
	_, err := Run(t.Context(), opts)
	require.EqualError(t, err, "the token must be printable ASCII")
}
