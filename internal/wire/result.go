package wire

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// DecodeResult reads the reply to a reset, a step or a truncation. Metadata moves out of the
// observation, so that O needs no field for it.
func DecodeResult[O any](data []byte) (envcore.Result[O], error) {
	var reply struct {
		Observation json.RawMessage `json:"observation"`
		Reward      *float64        `json:"reward"`
		Done        bool            `json:"done"`
		Truncated   bool            `json:"truncated"`
		Metadata    json.RawMessage `json:"metadata"`
	}
	var res envcore.Result[O]
	if err := jsonx.Unmarshal(data, &reply); err != nil {
		return res, fmt.Errorf("reading a result: %w", err)
	}
	res.Reward, res.Done, res.Truncated = reply.Reward, reply.Done, reply.Truncated

	observation := append(make([]byte, 0, len(reply.Observation)), '{')
	err := jsonx.Members(reply.Observation, func(name, value []byte) {
		if string(name) != "metadata" {
			observation = append(jsonx.AppendName(observation, string(name)), value...)
		} else if jsonx.Absent(reply.Metadata) {
			reply.Metadata = value
		}
	})
	if err == nil {
		err = jsonx.Unmarshal(append(observation, '}'), &res.Observation)
	}
	if err == nil && len(reply.Metadata) > len("{}") {
		err = jsonx.Unmarshal(reply.Metadata, &res.Metadata)
	}
	if err != nil {
		return res, fmt.Errorf("reading an observation as %T: %w", res.Observation, err)
	}
	res.EndReason, _ = res.Metadata["end_reason"].(string)
	return res, nil
}

// ToolInfos lists MCP's tools as an observation does.
func ToolInfos(tools []*mcp.Tool) (infos []envcore.ToolInfo, _ error) {
	for _, tool := range tools {
		schema, err := jsonx.Marshal(tool.InputSchema)
		if err != nil {
			return nil, fmt.Errorf("the schema of tool %q has no JSON form: %w", tool.Name, err)
		}
		infos = append(infos, envcore.ToolInfo{Name: tool.Name, Description: tool.Description, InputSchema: schema})
	}
	return infos, nil
}
