package mount_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/test/testenv/upstream"
	"github.com/gymd-dev/gymd/server"
)

// A Tally has the tools of a server that keeps a total, and one of its own that pays for it.
type Tally struct {
	envcore.MCPEnvironment
	servers *mount.Mount
}

func (*Tally) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

func (t *Tally) submit(ctx context.Context, _ struct{}) (string, error) {
	res, err := t.servers.Call(ctx, "tally", "total", nil) // the agent doesn't have this tool
	if err != nil {
		return "", envcore.Fault(err)
	}
	var total float64
	if err := res.Decode(&total); err != nil {
		return "", envcore.Fault(err)
	}
	envcore.Reward(ctx, total)
	envcore.End(ctx, "submitted")
	return "Thank you.", nil
}

func Example() {
	ctx := context.Background()
	servers := must(mount.Open(ctx, mount.Options{}, mount.Server{
		Label:        "tally",
		Command:      upstream.Command(), // such as []string{"python3", "server.py"}
		AllowedTools: &mount.Filter{ToolNames: []string{"add"}},
	}))
	defer servers.Close()
	kind := envcore.MustDefine(func(context.Context) (*Tally, error) { return &Tally{servers: servers}, nil }, envcore.Spec{
		Name:  "tally",
		Tools: append(servers.Tools(), envcore.Tool("submit", "Finish.", (*Tally).submit)),
	})

	gymd := must(server.New(server.Config{}, kind))
	defer gymd.Close()
	listener := httptest.NewServer(gymd)
	defer listener.Close()
	trainer := must(client.Dial(ctx, listener.URL))
	defer trainer.Close()
	for _, n := range []int{3, 4} { // each episode has a process of its own
		must(trainer.Reset(ctx, nil))
		must(trainer.Call(ctx, "tally__add", map[string]int{"n": n}))
		fmt.Println(*must(trainer.Call(ctx, "submit", nil)).Reward)
	}
	// Output:
	// 3
	// 4
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
