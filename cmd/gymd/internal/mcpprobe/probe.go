// Package mcpprobe makes one request of any MCP server, and reports it to a person or a script.
package mcpprobe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// A Request is what to ask of a server once it has shaken hands.
type Request func(context.Context, *mcpconn.Conn, *Report) error

// Run connects, makes the request and disconnects. A tool's failure is in the report, and is no error.
func Run(ctx context.Context, server Server, request Request) (_ *Report, err error) {
	defer func() {
		if err != nil && server.Label != "" {
			err = fmt.Errorf("%s: %w", server.Label, err)
		}
	}()
	conn, err := mcpconn.Dial(ctx, server.Config)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	report := &Report{Label: server.Label, Transport: conn.Transport(), Revision: conn.Revision()}
	if info := conn.Server().ServerInfo; info != nil {
		report.Server.Name, report.Server.Version = info.Name, info.Version
	}
	if err := request(ctx, conn, report); err != nil {
		return nil, err
	}
	return report, nil
}

// Ping times one round trip.
func Ping(ctx context.Context, conn *mcpconn.Conn, report *Report) error {
	start := time.Now()
	err := conn.Ping(ctx)
	report.PingMillis = new(float64(time.Since(start).Microseconds()) / 1000)
	return err
}

// Tools lists every tool.
func Tools(ctx context.Context, conn *mcpconn.Conn, report *Report) error {
	report.Tools = []*mcp.Tool{}
	tools, err := conn.Tools(ctx)
	if offers := conn.Server().Capabilities; mcpconn.Answer(err) != nil && (offers == nil || offers.Tools == nil) {
		return nil // it has only prompts or resources
	}
	report.Tools, report.TaskTools = append(report.Tools, tools...), conn.TaskTools()
	return err
}

// Call returns the request that calls a tool. It refuses arguments that are not a JSON object.
func Call(tool string, source io.Reader) (Request, error) {
	arguments, err := io.ReadAll(io.LimitReader(source, mcpconn.MaxMessageBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the arguments: %w", err)
	} else if len(arguments) > mcpconn.MaxMessageBytes {
		return nil, fmt.Errorf("the arguments are larger than %d MiB", mcpconn.MaxMessageBytes>>20)
	} else if err := jsonx.Valid(arguments); err != nil {
		return nil, fmt.Errorf("the arguments are not JSON: %w", err)
	} else if jsonx.Kind(arguments) != '{' {
		return nil, errors.New(`the arguments must be a JSON object, such as {"path":"notes.txt"}`)
	}
	return func(ctx context.Context, conn *mcpconn.Conn, report *Report) (err error) {
		report.Result, err = conn.Call(ctx, tool, arguments)
		if report.Error = mcpconn.Answer(err); report.Error == nil {
			return err
		}
		return nil
	}, nil
}
