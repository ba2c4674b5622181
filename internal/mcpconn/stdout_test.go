package mcpconn

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/stretchr/testify/require"
)

func FuzzAnAnswerIsFoundAfterAnyNoise(f *testing.F) {
	f.Add(`working { "`, `"} NaN \`)
	f.Add(`{"jsonrpc":"2.0","id":1,"result":`, `{`)
	f.Add(`\`, `-32004`)
	f.Fuzz(func(t *testing.T, noise, text string) {
		c := &command{inspector: new(inspector), ids: newRequestIDs()}
		c.ids.highest.Store(1)
		c.decode([]byte(noise))
		result, err := json.Marshal(map[string]string{"text": text})
		require.NoError(t, err)
		msg, _ := c.decode(fmt.Appendf(nil, `%s{"result":%s,"jsonrpc":"2.0","id":%d}`, noise, result, c.ids.offset+1))
		require.IsType(t, new(jsonrpc.Response), msg)
		require.Equal(t, string(result), string(msg.(*jsonrpc.Response).Result))
	})
}
