package bench

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

// An object is a JSON object's members, each still as JSON.
type object map[string][]byte

func parseObject(what string, data []byte) (object, error) {
	if len(data) == 0 {
		return nil, fmt.Errorf("%s is missing", what)
	}
	members := object{}
	if err := jsonx.Members(data, func(name, value []byte) { members[string(name)] = value }); err != nil {
		return nil, fmt.Errorf("%s is malformed: %w", what, err)
	}
	return members, nil
}

// dataOf returns the data of a message on /ws, which must have the given type.
func dataOf(typ string, reply []byte) ([]byte, error) {
	envelope, err := parseObject("the message", reply)
	if err != nil {
		return nil, err
	}
	switch string(envelope["type"]) {
	case `"` + typ + `"`:
		return envelope["data"], nil
	case `"error"`:
		return nil, errors.New("the server sent an error")
	}
	return nil, fmt.Errorf("the type is not %q", typ)
}

// inspectFork checks the reply to a fork, and returns the ids of the copies.
func inspectFork(reply []byte, copies int) ([]string, error) {
	data, err := dataOf(wire.TypeFork, reply)
	if err != nil {
		return nil, err
	}
	var forked wire.ForkReply
	if err := jsonx.Unmarshal(data, &forked); err != nil || len(forked.SessionIDs) != copies {
		return nil, fmt.Errorf("it does not have %d session ids", copies)
	}
	return forked.SessionIDs, nil
}

// inspectResult checks the reply to a reset or a step, and returns its observation.
func inspectResult(reply []byte) (observation []byte, done bool, err error) {
	data, err := dataOf(wire.TypeObservation, reply)
	if err != nil {
		return nil, false, err
	}
	result, err := parseObject("data", data)
	if err != nil {
		return nil, false, err
	}
	if kind := jsonx.Kind(result["reward"]); kind != '0' && kind != 'n' {
		return nil, false, errors.New("reward is neither a number nor null")
	}
	if kind := jsonx.Kind(result["done"]); kind != 't' && kind != 'f' {
		return nil, false, errors.New("done is not a boolean")
	}
	members, err := parseObject("the observation", result["observation"])
	if members["tool_name"] != nil && !jsonx.Absent(members["error"]) {
		err = errToolFailed
	} else if members["tool_name"] != nil {
		err = inspectToolResult(members["result"])
	}
	return result["observation"], string(result["done"]) == "true", err
}

var errToolFailed = errors.New("the tool failed")

func inspectToolResult(data []byte) error {
	if jsonx.Absent(data) {
		return errors.New("the tool's result is missing")
	}
	// OpenEnv passes some tools' values on bare, so a result need not be an object.
	if string(jsonx.Member(data, "is_error")) == "true" {
		return errToolFailed
	}
	return nil
}

// inspectResponse checks a JSON-RPC response, and returns its result.
func inspectResponse(reply, id []byte) ([]byte, error) {
	response, err := parseObject("the response", reply)
	switch {
	case err != nil:
		return nil, err
	case !jsonx.Absent(response["error"]):
		return nil, errors.New("the server sent an error")
	case string(response["jsonrpc"]) != `"2.0"`:
		return nil, errors.New(`jsonrpc is not "2.0"`)
	case string(response["id"]) != `"`+string(id)+`"`:
		return nil, fmt.Errorf("the id is not the request's, %s", id)
	}
	return response["result"], nil
}

// inspectStandardResult checks a tool's result in standard MCP.
func inspectStandardResult(data []byte) error {
	if string(jsonx.Member(data, "isError")) == "true" {
		return errToolFailed
	} else if jsonx.Kind(jsonx.Member(data, "content")) != '[' {
		return errors.New("the result is missing, or its content is not an array")
	}
	return nil
}

// inspectInitialized checks that a server has agreed to the revision.
func inspectInitialized(reply []byte) error {
	result, err := inspectResponse(reply, []byte(initializeID))
	if err == nil && jsonx.String(jsonx.Member(result, "protocolVersion")) != SessionRevision {
		return errors.New("the server did not agree to MCP " + SessionRevision)
	}
	return err
}

var anyMessage = regexp.MustCompile(MessagePrefix + "[0-9a-f]{16}")

// inspectEcho checks that data holds the request's message, and none from another request.
func inspectEcho(data, message []byte) error {
	own := bytes.Count(data, message)
	if len(anyMessage.FindAll(data, own+1)) > own {
		return fmt.Errorf("it carries another request's message, not just %s", message)
	}
	if own == 0 {
		return fmt.Errorf("it does not carry the request's message, %s", message)
	}
	return nil
}
