package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/gymd-dev/gymd/cmd/gymd/internal/agent"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/cmdline/units"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// addLoopFlags adds the flags that agent and eval share. limits holds the defaults.
func addLoopFlags(cmd *cobra.Command, model *agent.Config, limits *agent.Limits) {
	flags := cmd.Flags()
	flags.StringVar(&model.Model, "model", "", "`name` of the model")
	flags.StringVar(&model.BaseURL, "base-url", "", "`URL` of an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1")
	flags.StringVar(&model.API, "api", agent.Chat, "the endpoint's `API`: chat or responses")
	flags.Func("temperature", "sampling temperature, a `number` (default: the endpoint's)", func(text string) error {
		value, err := strconv.ParseFloat(text, 64)
		model.Temperature = &value
		return errors.Unwrap(err)
	})
	flags.IntVar(&model.MaxTokens, "max-tokens", 0, "most tokens of each reply (default: the endpoint's)")
	flags.Func("extra-body", "more members for each request, as a `JSON` object", func(text string) error {
		return jsonx.Unmarshal([]byte(text), &model.Extra)
	})
	flags.BoolVar(&model.NoImages, "no-images", false, "describe the images in tools' results, and don't send them")
	flags.IntVar(&model.Retries, "retries", 4, "tries after a lost connection, a timeout, 408, 409, 429 or 5xx")
	model.Timeout = 10 * time.Minute
	flags.Var(units.Duration{Duration: &model.Timeout, OrZero: true}, "model-timeout", "how long a reply may take")
	flags.IntVar(&limits.Rounds, "max-rounds", limits.Rounds, "most replies of the model")
	flags.IntVar(&limits.ToolCalls, "max-tool-calls", limits.ToolCalls, "most tool calls, over all rounds")
}

func newModel(config agent.Config) (*agent.Model, error) {
	config.APIKey = agent.KeyFor(config.BaseURL, os.Getenv)
	return agent.NewModel(config)
}

func approveAll(context.Context, mount.ApprovalRequest) (bool, error) { return true, nil }
