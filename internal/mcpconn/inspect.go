package mcpconn

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// The SDK takes an answer with one of these codes for a failure of its own, though any tool may use them.
// So an inspector moves them by codeShift, and [Conn.do] moves them back.
var sdkCodes = []int64{-32003, -32004, codeNotSent}

const codeShift = -1_400_000

// An inspector reads each message from a server before the SDK does, for what the SDK would drop or misread.
type inspector struct {
	listings atomic.Int32 // under way

	mu        sync.Mutex
	taskTools map[string]bool // those that can be called only as MCP tasks
}

// pass returns a message, or a line of an event stream, as the SDK is to get it.
func (in *inspector) pass(message []byte) []byte {
	if in.listings.Load() > 0 {
		for _, name := range gjson.GetBytes(message, `result.tools.#(execution.taskSupport=="required")#.name`).Array() {
			in.mu.Lock()
			in.taskTools[name.Str] = true
			in.mu.Unlock()
		}
	}
	return shiftCode(underscoreMeta(message))
}

// underscoreMeta renames a result's meta to _meta if it has gymd's keys. In version 1 of Python's SDK,
// CallToolResult(meta=...) sends it under that name with no complaint, and its reward would be lost.
func underscoreMeta(message []byte) []byte {
	key := []byte(`"meta"`)
	if !bytes.Contains(message, key) {
		return message
	}
	meta := gjson.GetBytes(message, "result.meta")
	at := bytes.LastIndex(message[:meta.Index], key)
	if at < 0 || !meta.IsObject() || !strings.Contains(meta.Raw, `"gymd`) {
		return message
	}
	return slices.Concat(message[:at], []byte(`"_meta"`), message[at+len(key):])
}

func shiftCode(message []byte) []byte {
	if !bytes.Contains(message, []byte("-3200")) {
		return message
	}
	code := gjson.GetBytes(message, "error.code")
	reallyClosing := strings.HasPrefix(gjson.GetBytes(message, "error.message").Str, "server is closing") // the Go SDK's words
	if !slices.Contains(sdkCodes, code.Int()) || code.Index == 0 || reallyClosing {
		return message
	}
	return slices.Concat(message[:code.Index], strconv.AppendInt(nil, code.Int()+codeShift, 10), message[code.Index+len(code.Raw):])
}

func originalCode(code int64) int64 {
	if slices.Contains(sdkCodes, code-codeShift) {
		return code - codeShift
	}
	return code
}

// TaskTools names the tools that [Conn.Tools] has left out, because they can be called only as MCP tasks.
func (c *Conn) TaskTools() []string {
	c.inspector.mu.Lock()
	defer c.inspector.mu.Unlock()
	return slices.Sorted(maps.Keys(c.inspector.taskTools))
}
