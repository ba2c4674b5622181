// The Go of docs/environments.md and docs/check.md.
package main

import (
	"context"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/server"
	"github.com/gymd-dev/gymd/server/cli"
)

type Counter struct {
	envcore.MCPEnvironment
	total int
}

func (c *Counter) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	c.total = 0
	return envcore.Result[envcore.Empty]{Metadata: map[string]any{"prompt": "Reach 10."}}, nil
}

type addArgs struct {
	N int `json:"n" jsonschema:"amount to add" validate:"min=1,max=9"`
}

func (c *Counter) add(ctx context.Context, in addArgs) (int, error) {
	if c.total += in.N; c.total == 10 {
		envcore.Reward(ctx, 1)
		envcore.End(ctx, "reached")
	}
	return c.total, nil
}

var Kind = envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
	Name:     "counter",
	MaxSteps: 20,
	Tools:    envcore.Tools(envcore.Tool("add", "Add to the total.", (*Counter).add)),
})

func main() { cli.Main(Kind) } // has the flags of gymd serve

func TestTheCounter(t *testing.T) {
	env := envtest.New(t, Kind)
	env.Reset(map[string]any{"seed": 1})
	res := env.Call("add", map[string]any{"n": 4})
	assert.Equal(t, "4", res.Observation.Result.Text())
	assert.Equal(t, new(1.0), env.Call("add", addArgs{N: 6}).Reward)
}

func TestTheChecks(t *testing.T) {
	require.NoError(t, envtest.Check(t.Context(), Kind, envtest.CheckOptions{Logf: t.Logf}))
}

var withExtras = envcore.MustDefine(envcore.Zero[Counter], envcore.Spec{
	Name:  "counter",
	Tools: Kind.Spec().Tools,
	Transforms: []envcore.Transform{
		envcore.NewTransform(func(ctx context.Context, res *envcore.Result[envcore.CallToolObservation]) error {
			if res.Observation.Error != nil {
				envcore.Reward(ctx, -0.1)
			}
			return nil
		}),
	},
	Server: func(envcore.Mode) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "counter", Version: "1.0.0"}, &mcp.ServerOptions{Instructions: "Reach 10."})
		s.AddResource(&mcp.Resource{URI: "counter://total", Name: "total"},
			func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				c, _ := envcore.Instance[*Counter](ctx)
				return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: strconv.Itoa(c.total)}}}, nil
			})
		return s
	},
})

func TestTheTransform(t *testing.T) {
	assert.Equal(t, new(-0.1), envtest.New(t, withExtras).Call("add", addArgs{N: 10}).Reward)
}

func TestTheResource(t *testing.T) {
	gym, err := server.New(server.Config{}, withExtras)
	require.NoError(t, err)
	listener := httptest.NewServer(gym)
	defer listener.Close()
	defer gym.Close()
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: listener.URL + "/mcp"}, nil)
	require.NoError(t, err)
	defer agent.Close()

	_, err = agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "add", Arguments: addArgs{N: 4}})
	require.NoError(t, err)
	total, err := agent.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "counter://total"})
	require.NoError(t, err)
	assert.Equal(t, "4", total.Contents[0].Text)
}
