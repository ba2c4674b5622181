package envfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/driver"
	"github.com/gymd-dev/gymd/internal/engine"
	"github.com/gymd-dev/gymd/internal/engine/inproc"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// withPythonBackend sends a kind's built-in python to the server at MCP_SERVER_URL, if that is set.
func withPythonBackend(ctx context.Context, kind *envcore.Kind, opts Options) (*Env, error) {
	if !kind.Spec().RunsCode {
		return &Env{Kind: kind}, nil
	}
	tools, err := inproc.Tools(ctx, kind, engine.Options{})
	if err != nil {
		return nil, err
	} else if !slices.ContainsFunc(tools, func(t *mcp.Tool) bool { return t.Name == "python" }) {
		return &Env{Kind: kind}, nil
	}
	log := opts.logger().With("env", kind.Name())
	base := os.Getenv("MCP_SERVER_URL")
	if base == "" {
		log.Info("python runs in the local sandbox")
		return &Env{Kind: kind}, nil
	}
	address, err := backendURL(base, os.Getenv("MCP_SSE_ENDPOINT"))
	if err != nil {
		return nil, err
	}
	backend := mount.Server{Label: driver.PythonLabel, URL: address.String(), Secrets: pathsOf(address)}
	m, err := mount.Open(ctx, mount.Options{BuiltinLabels: []string{driver.PythonLabel}, Logger: log}, backend)
	if e, ok := errors.AsType[*mcpconn.MountError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("MCP_SERVER_URL is set, and can't back python: %w", err)
	}
	defs := m.Tools() // Open has found python among them
	backed, err := engine.ReplacePython(kind, defs[slices.IndexFunc(defs, isNamed("python"))])
	if err != nil || backed == kind {
		return nil, errors.Join(cmp.Or(err, fmt.Errorf("MCP_SERVER_URL is set, but the python of %s is not the built-in tool", kind.Name())), m.Close())
	}
	log.Info("python runs on the server at MCP_SERVER_URL", "host", address.Host)
	return &Env{Kind: backed, closers: []func() error{m.Close}}, nil
}

func isNamed(name string) func(envcore.ToolDef) bool {
	return func(def envcore.ToolDef) bool { return driver.Reveal(&def).Name == name }
}

// backendURL adds the endpoint to base. The default, /sse, is only for a base that has no path.
func backendURL(base, endpoint string) (*url.URL, error) {
	address, err := url.Parse(base)
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, errors.New("MCP_SERVER_URL must look like http://127.0.0.1:8001")
	}
	if endpoint == "" && strings.Trim(address.Path, "/") != "" {
		return address, nil
	}
	tail, err := url.Parse(cmp.Or(endpoint, "/sse"))
	if err != nil || tail.Scheme != "" || tail.Host != "" {
		return nil, errors.New("MCP_SSE_ENDPOINT must be a path, such as /sse")
	}
	address.RawQuery = cmp.Or(tail.RawQuery, address.RawQuery)
	return address.JoinPath(tail.EscapedPath()), nil
}
