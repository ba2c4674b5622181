package wire_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
	"github.com/gymd-dev/gymd/internal/wire"
)

func FuzzParseRequest(f *testing.F) {
	f.Add([]byte(`{"type":"step","timeout_s":1e-12,"data":{"column":3}}`))
	f.Add([]byte(`{"type":"reset","\ud800":[1}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		req := wire.ParseRequest(data)
		if item := wire.ParseItem(jsonx.Value{Text: data}); item.SessionID == "" {
			require.NotNil(t, item.Malformed)
		}
		if req.Malformed != nil {
			require.True(t, json.Valid(wire.AppendErrorData(nil, req.Malformed)))
			return
		}
		require.True(t, json.Valid(data))
		require.GreaterOrEqual(t, req.Timeout.Seconds(), 0.0)
	})
}

func FuzzDecodeResult(f *testing.F) {
	f.Add([]byte(`{"observation":{"tool_name":"a","result":{"content":[{"type":"text","text":"1"}],"structured_content":{"result":1},"data":1},"metadata":{"seed":1}},"reward":1,"done":true}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		res, err := wire.DecodeResult[envcore.CallToolObservation](data)
		if err != nil || res.Observation.Result == nil {
			return
		}
		encoded, err := res.Observation.Result.MarshalJSON()
		require.NoError(t, err)
		require.True(t, json.Valid(encoded))
	})
}
