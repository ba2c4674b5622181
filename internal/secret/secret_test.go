package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/gymd-dev/gymd/internal/secret"
)

func TestSecretsGiveWayToTheirStandIns(t *testing.T) {
	named := secret.Hider{"host": "${HOST}", "host/key": "${URL}", "URL": "${KIND}"}
	assert.Equal(t, "${URL} on ${HOST}", named.Replace("host/key on host"))
	assert.Equal(t, "a * b", secret.Whole([]string{"abcd", "cdefgh", "a"}, 4, "*").Replace("a abcdefgh b"))
	assert.Equal(t, "got *... and *", secret.Pieces("sk-Zq81vXw0", 4, "*").Replace("got sk-Zq8... and vXw0"))
	assert.Equal(t, "got *", secret.Pieces("abc", 8, "*").Replace("got abc"))
	assert.Equal(t, "no key", secret.Pieces("", 4, "*").Replace("no key"))
}

func TestNoSecretIsLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOf(rapid.StringMatching(`[ab]{1,4}`)).Draw(t, "secrets")
		shown := secret.Whole(secrets, 1, "*").Replace(rapid.StringMatching(`[abc]*`).Draw(t, "text"))
		for _, s := range secrets {
			assert.NotContains(t, shown, s)
		}
	})
}
