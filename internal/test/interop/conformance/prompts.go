package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments = map[string]string

func addPrompts(server *mcp.Server) {
	add := func(name, description string, required []string, write func(arguments) *mcp.GetPromptResult) {
		prompt := &mcp.Prompt{Name: name, Description: description}
		for _, argument := range required {
			prompt.Arguments = append(prompt.Arguments, &mcp.PromptArgument{Name: argument, Required: true})
		}
		server.AddPrompt(prompt, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return write(req.Params.Arguments), nil
		})
	}
	add("test_simple_prompt", "A fixed text.", nil, func(arguments) *mcp.GetPromptResult {
		return userSays(text("Say hello."))
	})
	add("test_prompt_with_arguments", "A text that holds both arguments.", []string{"arg1", "arg2"}, func(args arguments) *mcp.GetPromptResult {
		return userSays(text("Compare %s with %s.", args["arg1"], args["arg2"]))
	})
	add("test_prompt_with_embedded_resource", "A resource and a text.", []string{"resourceUri"}, func(args arguments) *mcp.GetPromptResult {
		return userSays(embedded(args["resourceUri"]), text("Sum this up."))
	})
	add("test_prompt_with_image", "An image and a text.", nil, func(arguments) *mcp.GetPromptResult {
		return userSays(pixel(), text("Describe this."))
	})
	server.AddPrompt(&mcp.Prompt{Name: "test_input_required_result_prompt", Description: "A text on a topic that the user gives."}, askForTopic)
}

func askForTopic(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	if answer, ok := req.Params.InputResponses["user_context"].(*mcp.ElicitResult); ok {
		return userSays(text("Write about %v.", answer.Content["context"])), nil
	}
	return &mcp.GetPromptResult{InputRequests: mcp.InputRequestMap{"user_context": askUser("context", "string")}}, nil
}

func userSays(contents ...mcp.Content) *mcp.GetPromptResult {
	result := new(mcp.GetPromptResult)
	for _, content := range contents {
		result.Messages = append(result.Messages, &mcp.PromptMessage{Role: "user", Content: content})
	}
	return result
}

// complete suggests only what has been typed.
func complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{req.Params.Argument.Value}}}, nil
}
