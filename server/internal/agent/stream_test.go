package agent

import (
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/wire"
	"github.com/gymd-dev/gymd/server/internal/memory"
)

func TestAClientThatHasAReplyMayUseItsIDAndItsPlaceAgainAtOnce(t *testing.T) {
	s := newStream("", nil)
	s.incoming = make(chan jsonrpc.Message, 2*maxPending)
	call := func(id int) *wire.RPCError {
		return s.deliver(t.Context(), memory.Message{Data: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id)}, nil)
	}
	for id := range maxPending {
		require.Nil(t, call(id))
	}
	require.NotNil(t, call(maxPending))

	s.send = func([]byte) error { // the client is quicker than the write's return
		assert.Nil(t, call(0))
		assert.NotNil(t, call(maxPending))
		return nil
	}
	first := (<-s.incoming).(*jsonrpc.Request)
	require.NoError(t, s.Write(t.Context(), &jsonrpc.Response{ID: first.ID, Result: []byte("{}")}))
	assert.Contains(t, call(0).Message, "this id still awaits its reply")
}
