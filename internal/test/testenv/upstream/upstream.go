// Package upstream is an MCP server for tests and benchmarks to connect to. Its tools misbehave on request.
package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const marker = "mcp-upstream"

// Command returns the command that runs this program as a server. The program must call [Main] first.
func Command(flaws ...string) []string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return append([]string{self, marker}, flaws...)
}

// Main serves stdio and exits, if the program was started by [Command].
func Main() {
	if len(os.Args) < 2 || os.Args[1] != marker {
		return
	}
	s := New()
	switch strings.Join(os.Args[2:], " ") {
	case "crash":
		fmt.Fprintf(os.Stderr, "%s\nbad key %s\n", strings.Repeat("noise ", 10_000), os.Getenv("API_KEY"))
		os.Exit(3)
	case "banner":
		fmt.Println("Listening on port 8080 with key", os.Getenv("API_KEY"))
		os.Exit(0)
	case "serial":
		s.AddReceivingMiddleware(serial(""))
	case "locked":
		s.AddReceivingMiddleware(serial("ping"))
	case "mute":
		time.Sleep(time.Minute)
	}
	_ = s.Run(context.Background(), &mcp.StdioTransport{}) // the client says what went wrong
	if exitHangs.Load() {
		time.Sleep(time.Minute)
	}
	syscall.Exit(0) // under the race detector, os.Exit would take a second
}

// serial makes a server answer one request at a time and hear no cancellation, except for one method.
func serial(except string) mcp.Middleware {
	var thread sync.Mutex
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method != except {
				thread.Lock()
				defer thread.Unlock()
			}
			return next(context.WithoutCancel(ctx), method, req)
		}
	}
}

var exitHangs atomic.Bool

type (
	none    struct{}
	request = *mcp.CallToolRequest
	result  = *mcp.CallToolResult
)

// New returns a server with a total of its own. It lists its tools three at a time.
func New() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "upstream", Version: "1"}, &mcp.ServerOptions{PageSize: 3})
	addTools(s)
	addFailures(s)
	addProcessTools(s)
	return s
}

func text(format string, args ...any) result {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
}

func add(s *mcp.Server, name string, body func(context.Context, request) (result, error)) {
	s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, body)
}

func addTools(s *mcp.Server) {
	var total atomic.Int64
	type amount struct {
		N int64 `json:"n"`
	}
	type sum struct {
		Result int64 `json:"result"`
	}
	const addend = `{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"],"additionalProperties":false}`
	mcp.AddTool(s, &mcp.Tool{Name: "add", Description: "Add to the total.", InputSchema: json.RawMessage(addend)},
		func(_ context.Context, _ request, in amount) (result, sum, error) {
			return nil, sum{total.Add(in.N)}, nil
		})
	mcp.AddTool(s, &mcp.Tool{Name: "total", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, request, none) (result, sum, error) { return nil, sum{total.Load()}, nil })
	type program struct {
		Code string `json:"code"`
		MS   int    `json:"ms,omitempty"` // how long it takes
	}
	mcp.AddTool(s, &mcp.Tool{Name: "run"}, func(_ context.Context, _ request, in program) (result, any, error) {
		if time.Sleep(time.Duration(in.MS) * time.Millisecond); in.Code == "count" {
			total.Add(1)
		}
		return text("ran %s", in.Code), nil, nil
	})
	add(s, "echo", func(_ context.Context, req request) (result, error) {
		res := text("%s", req.Params.Arguments)
		res.StructuredContent = req.Params.Arguments
		return res, nil
	})
	add(s, "picture", func(context.Context, request) (result, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")}}}, nil
	})
	add(s, "reset", func(context.Context, request) (result, error) { return text("%d", total.Swap(0)), nil })
}

func addFailures(s *mcp.Server) {
	add(s, "fail", func(_ context.Context, req request) (result, error) {
		res := text("no such release")
		if req.Extra != nil && req.Extra.Header != nil {
			res = text("no such release for %s", req.Extra.Header.Get("X-User-Key"))
		}
		res.IsError = true
		return res, nil
	})
	add(s, "refuse", func(_ context.Context, req request) (result, error) {
		refusal := &jsonrpc.Error{Message: "refused"}
		if err := json.Unmarshal(req.Params.Arguments, refusal); err != nil {
			return nil, err
		}
		return nil, refusal
	})
	add(s, "hang", func(ctx context.Context, req request) (result, error) {
		if token := req.Params.GetProgressToken(); token != nil {
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1, Message: "hanging"})
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return text("late"), nil
	})
	add(s, "flood", func(context.Context, request) (result, error) { return text("%s", strings.Repeat("x", 17<<20)), nil })
}

// addProcessTools adds those that make sense only over stdio.
func addProcessTools(s *mcp.Server) {
	add(s, "pid", func(context.Context, request) (result, error) { return text("%d", os.Getpid()), nil })
	add(s, "environ", func(context.Context, request) (result, error) {
		return text("%s", strings.Join(os.Environ(), "\n")), nil
	})
	add(s, "die", func(context.Context, request) (result, error) {
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(7)
		return nil, nil
	})
	add(s, "babble", func(context.Context, request) (result, error) {
		fmt.Print(strings.Repeat(`{"debug": `+strings.Repeat("x", 1<<10)+"\n", 17<<10))
		return text("done"), nil
	})
	add(s, "spawn", func(_ context.Context, req request) (result, error) {
		child, err := spawn(strings.Contains(string(req.Params.Arguments), "detach"))
		return text("%d %d", os.Getpid(), child), err
	})
}

// spawn leaves a child that holds stdout. From then on neither it nor this process ends when asked to.
func spawn(detach bool) (int, error) {
	exitHangs.Store(true)
	signal.Ignore(syscall.SIGTERM)
	child := exec.Command("sleep", "60")
	child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: detach}
	if err := child.Start(); err != nil {
		return 0, err
	}
	return child.Process.Pid, nil
}

// Running reports whether a process exists and is no zombie.
func Running(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	return syscall.Kill(pid, 0) == nil
}
