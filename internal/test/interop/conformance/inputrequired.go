//nolint:staticcheck // the suite requires sampling and roots, which are deprecated
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// addInputRequiredTools adds the tools that answer with questions, and are called
// again with the answers, as in 2026-07-28.
func addInputRequiredTools(server *mcp.Server) {
	type round = mcp.InputRequestMap
	name, confirm, roots := askUser("name", "string"), askUser("ok", "boolean"), new(mcp.ListRootsParams)
	const prefix = "test_input_required_result_"
	for tool, handler := range map[string]mcp.ToolHandler{
		prefix + "elicitation":       askOnce(round{"user_name": name}),
		prefix + "sampling":          askOnce(round{"capital_question": askModel("What is the capital of France?")}),
		prefix + "list_roots":        askOnce(round{"client_roots": roots}),
		prefix + "request_state":     askInRounds(round{"confirm": confirm}),
		prefix + "tampered_state":    askInRounds(round{"confirm": confirm}),
		prefix + "multiple_inputs":   askInRounds(round{"user_name": name, "greeting": askModel("Greet me."), "client_roots": roots}),
		prefix + "multi_round":       askInRounds(round{"step1": name}, round{"step2": askUser("color", "string")}),
		prefix + "capabilities":      askWhatTheClientCanAnswer,
		"test_streaming_elicitation": askOnce(round{"confirm": confirm}),
		"test_missing_capability":    requireSampling,
	} {
		addRawTool(server, tool, "Ask the client for input.", handler)
	}
}

// askOnce repeats its questions until one call answers them all, and returns the answers.
func askOnce(questions mcp.InputRequestMap) mcp.ToolHandler {
	return func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if !answersAll(req, questions) {
			return &mcp.CallToolResult{InputRequests: questions}, nil
		}
		answers, err := json.Marshal(req.Params.InputResponses)
		return reply(text("%s", answers)), err
	}
}

// askInRounds names each round by a random request state, and refuses any other state.
func askInRounds(rounds ...mcp.InputRequestMap) mcp.ToolHandler {
	var states []string
	for range rounds {
		states = append(states, rand.Text())
	}
	return func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		current := slices.Index(states, req.Params.RequestState)
		switch {
		case req.Params.RequestState == "":
			current = 0
		case current < 0:
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "this server did not issue that requestState"}
		case answersAll(req, rounds[current]):
			current++
		}
		if current == len(rounds) {
			return reply(text("state-ok")), nil
		}
		return &mcp.CallToolResult{InputRequests: rounds[current], RequestState: states[current]}, nil
	}
}

func answersAll(req *mcp.CallToolRequest, questions mcp.InputRequestMap) bool {
	for id := range questions {
		if req.Params.InputResponses[id] == nil {
			return false
		}
	}
	return true
}

func askWhatTheClientCanAnswer(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	questions := mcp.InputRequestMap{}
	if can := req.ClientCapabilities(); can != nil {
		if can.Sampling != nil {
			questions["greeting"] = askModel("Greet me.")
		}
		if can.Elicitation != nil {
			questions["user_name"] = askUser("name", "string")
		}
	}
	return askOnce(questions)(ctx, req)
}

func requireSampling(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if can := req.ClientCapabilities(); can == nil || can.Sampling == nil {
		return nil, &jsonrpc.Error{
			Code:    mcp.CodeMissingRequiredClientCapabilities,
			Message: "this tool needs a client that can sample",
			Data:    json.RawMessage(`{"requiredCapabilities":{"sampling":{}}}`),
		}
	}
	return askWhatTheClientCanAnswer(ctx, req)
}
