package judge

import (
	"errors"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/modelapi"
)

// A Config describes a judge. BaseURL, Model and Criteria are required.
// Nothing comes from the OPENAI_ variables of the process.
type Config struct {
	// BaseURL is the endpoint, such as "http://localhost:8000/v1". Redirects are not followed.
	BaseURL string

	// APIKey goes to BaseURL and nowhere else. Without it, requests carry no key.
	APIKey string

	Model string

	// Criteria tell the model what a good episode is. It scores from 0, the worst, to 10.
	Criteria string

	// Temperature is left to the endpoint if nil, since some models refuse any other.
	Temperature *float64

	// Concurrency is the most episodes that are judged at once. Zero means 8.
	Concurrency int

	// Attempts is the most tries of a request that fails for a passing cause, such as
	// a lost connection, a 429 or a 5xx. Zero means 3.
	Attempts int

	// Timeout covers all attempts, and not the wait for a slot. Keep it below the step's. Zero means 40 seconds.
	Timeout time.Duration

	// MaxStepsBytes is the most that the quoted steps may take. Zero means 64 KiB.
	MaxStepsBytes int

	// MaxReplyTokens bounds the model's reasoning and verdict. Zero means 4096.
	MaxReplyTokens int
}

// check never quotes a value, which could be a secret in the wrong field.
func (c Config) check() error {
	switch err := modelapi.Check(c.BaseURL, "BaseURL", c.APIKey, "APIKey"); {
	case err != nil:
		return err
	case c.Model == "" || strings.TrimSpace(c.Criteria) == "":
		return errors.New("there must be a Model and Criteria")
	case min(c.Concurrency, c.Attempts, c.MaxStepsBytes, c.MaxReplyTokens) < 0 || c.Timeout < 0:
		return errors.New("a limit must not be negative")
	}
	return nil
}
