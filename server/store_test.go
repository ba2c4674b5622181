package server_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/store"
)

// inOwnProcess reports whether the test is alone in a child process. If not, it runs it in one.
func inOwnProcess(t *testing.T) bool {
	const marker = "GYMD_TEST_CHILD"
	if os.Getenv(marker) == t.Name() {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=2m")
	child.Env = append(os.Environ(), marker+"="+t.Name())
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}

// fillDisk makes each write of this process to a file fail, until makeRoom is called.
func fillDisk(t *testing.T) (makeRoom func()) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: limit.Max}))
	makeRoom = func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
	t.Cleanup(makeRoom)
	return makeRoom
}

func storedKinds(t *testing.T, path string) (episodes [][]journal.Kind) {
	r, err := store.OpenReader(path)
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.EachWithEntries(t.Context(), store.Filter{}, func(_ store.Episode, entries []journal.Entry) error {
		var kinds []journal.Kind
		for _, e := range entries {
			kinds = append(kinds, e.Kind)
		}
		episodes = append(episodes, kinds)
		return nil
	}))
	return episodes
}

func TestAFullDiskIsAFaultAndRecordingGoesOnAfterIt(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	config, add := stored(t), step("add", `{"n":1}`)
	r := start(t, config)
	resets, givesUp := r.dial("/ws"), r.dial("/ws")
	resetsID, givesUpID := resets.ask(sessionMessage).text("data.session_id"), givesUp.ask(sessionMessage).text("data.session_id")
	resets.ask(add)
	givesUp.ask(add)

	makeRoom := fillDisk(t)
	for _, reply := range []doc{resets.ask(add), givesUp.ask(add), resets.ask(resetMessage)} {
		assert.Equal(t, "store", reply.at("data.reason"), reply)
		assert.Equal(t, true, reply.at("data.fault"), reply)
	}
	makeRoom()

	assert.Equal(t, "episode_done", givesUp.ask(with(add, "seq", 1)).at("data.reason"))
	assert.Equal(t, "observation", resets.ask(resetMessage).at("type"))
	assert.Equal(t, "observation", resets.ask(add).at("type"))
	r.stop(resets, givesUp)
	broken := []journal.Kind{journal.Reset, journal.Step, journal.Fault}
	assert.Equal(t, [][]journal.Kind{broken, broken, {journal.Reset, journal.Step}}, storedKinds(t, config.Store))

	r = start(t, config)
	assert.EqualValues(t, 1, r.dial("/ws?session_id="+resetsID).ask(stateMessage).at("data.total"))
	assert.Equal(t, "SESSION_ERROR", r.dial("/ws?session_id="+givesUpID).ask(add).at("data.code"), "it must not come back as a new episode")
}

func TestWhatAFullDiskRefusesUsesUpNoNumber(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	config, add := stored(t), step("add", `{"n":1}`)
	r := start(t, config)
	forks, lists := r.dial("/ws"), r.dial("/ws")
	id := forks.ask(sessionMessage).text("data.session_id")
	forks.ask(with(add, "seq", 1))
	lists.ask(with(add, "seq", 1))

	makeRoom := fillDisk(t)
	notForked, notListed := forks.ask(`{"type":"fork","seq":2,"data":{"n":3}}`), lists.ask(`{"type":"step","seq":2,"data":{"type":"list_tools"}}`)
	makeRoom()
	assert.Equal(t, []any{"store", nil, nil}, []any{notForked.at("data.reason"), notForked.at("data.fault"), notForked.at("seq")})
	assert.Equal(t, []any{"store", true, nil}, []any{notListed.at("data.reason"), notListed.at("data.fault"), notListed.at("seq")})
	assert.EqualValues(t, 2, forks.ask(with(add, "seq", 2)).at("seq"))
	r.stop(forks, lists)
	assert.Equal(t, [][]journal.Kind{{journal.Reset, journal.Step, journal.Step}, {journal.Reset, journal.Step, journal.Fault}}, storedKinds(t, config.Store))
	assert.EqualValues(t, 2, start(t, config).dial("/ws?session_id="+id).ask(stateMessage).at("data.total"))
}

func TestAResetThatIsRefusedOnAFullDiskRevokesNoHandle(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	config, badReset := stored(t), `{"type":"reset","seq":1,"data":{"seed":"x"}}`
	r := start(t, config)
	ws := r.dial("/ws")
	path := strings.TrimPrefix(ws.ask(sessionMessage).text("data.agent_url"), r.url)

	makeRoom := fillDisk(t)
	assert.Equal(t, "store", ws.ask(badReset).at("data.reason"))
	makeRoom()
	assert.Equal(t, "VALIDATION_ERROR", ws.ask(badReset).at("data.code"))
	before := r.post(path, initialize).status
	r.stop(ws)
	assert.Equal(t, []int{200, 200}, []int{before, start(t, config).post(path, initialize).status}, "before and after a restart")
}

func TestABatchWaitsUntilAllItsSessionsCanBeRecovered(t *testing.T) {
	config, add := stored(t), with(step("add", `{"n":1}`), "seq", 1)
	r := start(t, config)
	ws := r.dial("/ws")
	ids := ws.fork(`{"n":2}`)
	first := ws.ask(toEach(ids, add))
	r.stop(ws)

	config.MaxSessions = 3
	r = start(t, config)
	ws = r.dial("/ws")
	other := r.createSession()
	assert.Equal(t, "CAPACITY_REACHED", ws.ask(toEach(ids, add)).at("data.code"))
	r.request("DELETE /sessions/"+other, "")
	assert.Equal(t, first, ws.ask(toEach(ids, add)))
}
