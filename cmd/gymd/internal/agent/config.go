package agent

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/gymd-dev/gymd/internal/modelapi"
)

// The APIs that a [Model] speaks.
const (
	Chat      = "chat"
	Responses = "responses"
)

// Sampling is all of a [Config] that bears on what the model writes.
type Sampling struct {
	Model       string         `json:"model"`
	BaseURL     string         `json:"base_url"`
	API         string         `json:"api"`
	Temperature *float64       `json:"temperature"`         // nil leaves it to the endpoint
	MaxTokens   int            `json:"max_tokens"`          // of each reply; zero leaves it to the endpoint
	Extra       map[string]any `json:"extra_body"`          // more members for each request
	NoImages    bool           `json:"no_images,omitempty"` // describes the images in results, and never sends them
}

// A Config describes a model's endpoint. Nothing comes from the variables of the process.
type Config struct {
	Sampling
	APIKey  string        // goes to BaseURL and nowhere else
	Retries int           // after a lost connection, 408, 409, 429 or 5xx
	Timeout time.Duration // of each request; zero means none
}

// KeyFor picks the key for a base URL from the process's variables. OpenAI's key goes to OpenAI only.
func KeyFor(baseURL string, getenv func(string) string) string {
	if key := getenv("GYMD_API_KEY"); key != "" {
		return key
	}
	if u, err := url.Parse(baseURL); err == nil && u.Scheme == "https" && u.Host == "api.openai.com" {
		return getenv("OPENAI_API_KEY")
	}
	return ""
}

var (
	memberName   = regexp.MustCompile(`^[A-Za-z]\w*$`)
	secretMember = regexp.MustCompile(`(?i)api_?key|secret|password|authorization|headers$|(access|auth|session)_?token$`)
	ownMembers   = []string{"model", "messages", "input", "instructions", "tools", "n", "stream", "background", "conversation", "previous_response_id"}
)

// check names flags, and never quotes a value, which could be a secret in the wrong place.
func (c Config) check() error {
	switch err := modelapi.Check(c.BaseURL, "--base-url", c.APIKey, "GYMD_API_KEY"); {
	case c.Model == "" || c.BaseURL == "":
		return errors.New("name the model with --model, and its endpoint with --base-url, such as http://127.0.0.1:8080/v1")
	case err != nil:
		return err
	case c.API != Chat && c.API != Responses:
		return fmt.Errorf("--api must be %s or %s", Chat, Responses)
	case c.Temperature != nil && (!(*c.Temperature >= 0) || math.IsInf(*c.Temperature, 0)):
		return errors.New("--temperature must be a number from 0 up")
	case c.MaxTokens < 0 || c.Retries < 0 || c.Timeout < 0:
		return errors.New("--max-tokens, --retries and --model-timeout must not be negative")
	}
	for name := range c.Extra {
		if !memberName.MatchString(name) || slices.Contains(ownMembers, name) {
			return fmt.Errorf("--extra-body can't set %.40q", name)
		} else if secretMember.MatchString(name) {
			return fmt.Errorf("--extra-body can't set %.40q, as results files and reports show it: put a key in GYMD_API_KEY", name)
		}
	}
	return nil
}
