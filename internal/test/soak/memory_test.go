package soak_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/test/testenv"
)

var budgetMiB = flag.Int("budget", 32, "--max-buffered of the memory test, in MiB")

// docs/operations.md tells users to allow this multiple of --max-buffered, and a fixed amount for a store.
const documentedPeak, storeAllowance = 6, 64 * mebibyte

// peakMemory returns the most resident memory that a process has had.
func peakMemory(t *testing.T, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Skip("it reads peak memory from /proc")
	}
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(t, err)
	return kib * 1024
}

// A sender opens a session, and returns a function that echoes text in it and returns the reply.
type sender func(t *testing.T, url, text string) func() (string, error)

func socketSender(t *testing.T, url, text string) func() (string, error) {
	ws, res, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(url, "http")+"/ws", nil)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	t.Cleanup(func() { _ = ws.Close() })
	message := []byte(`{"type":"step","data":{"tool_name":"echo_message","arguments":{"message":"` + text + `"}}}`)
	return func() (string, error) {
		if err := ws.WriteMessage(websocket.TextMessage, message); err != nil {
			return "", err
		}
		_, reply, err := ws.ReadMessage()
		return string(reply), err
	}
}

func postText(url, body string, header http.Header) (string, http.Header, error) {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", nil, err
	}
	req.Header = header
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", nil, err
	}
	defer res.Body.Close()
	reply, err := io.ReadAll(res.Body)
	return string(reply), res.Header, err
}

func httpSender(_ *testing.T, url, text string) func() (string, error) {
	body := `{"action":{"tool_name":"echo_message","arguments":{"message":"` + text + `"}}}`
	return func() (string, error) {
		reply, _, err := postText(url+"/step", body, http.Header{})
		return reply, err
	}
}

func mcpSender(t *testing.T, url, text string) func() (string, error) {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	_, opened, err := postText(url+"/mcp", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`, header)
	require.NoError(t, err)
	header.Set("Mcp-Session-Id", opened.Get("Mcp-Session-Id"))
	body := callJSON(1, text)
	return func() (string, error) {
		reply, _, err := postText(url+"/mcp", body, header)
		return reply, err
	}
}

// More large messages than fit are sent at once. Each is an eighth of the budget, as the largest is with the default flags.
func TestLargeMessagesTakeNoMoreMemoryThanDocumented(t *testing.T) {
	testenv.Heavy(t)
	const clients = 6
	budget := *budgetMiB * mebibyte
	text := strings.Repeat("x", budget/8-1024)
	for name, open := range map[string]sender{"socket": socketSender, "HTTP": httpSender, "MCP": mcpSender} {
		for _, stored := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,store=%t", name, stored), func(t *testing.T) {
				t.Setenv("GOGC", "")
				t.Setenv("GOMEMLIMIT", "")
				args := []string{"--max-buffered", fmt.Sprint(budget), "--max-message", fmt.Sprint(budget / 8)}
				if stored {
					args = append(args, "--store", filepath.Join(t.TempDir(), "episodes.db"))
				}
				server := startServer(t, args...)
				before := peakMemory(t, server.PID())
				if stored {
					before += storeAllowance
				}
				var running sync.WaitGroup
				for range clients {
					echo := open(t, server.URL, text)
					running.Go(func() {
						for giveUp := time.Now().Add(patience); ; {
							reply, err := echo()
							if !assert.NoError(t, err) || !assert.True(t, time.Now().Before(giveUp), "there was never room") {
								return
							} else if len(reply) > len(text) {
								return
							} else if !assert.Contains(t, reply, "CAPACITY_REACHED") || !rest(t.Context(), 200*time.Millisecond) {
								return
							}
						}
					})
				}
				running.Wait()
				times := (peakMemory(t, server.PID()) - before) / float64(budget)
				t.Logf("memory grew by %.1f times --max-buffered", times)
				assert.LessOrEqual(t, times, float64(documentedPeak))
			})
		}
	}
}
