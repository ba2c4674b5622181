package store

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/engine/journal"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

const killedForkSize = 8 * copiesPerCommit

// TestChildProcess is the process that start runs.
func TestChildProcess(t *testing.T) {
	job, path := os.Getenv("STORE_TEST_JOB"), os.Getenv("STORE_TEST_FILE")
	if job == "" {
		t.Skip("other tests run it")
	}
	fmt.Println("started")
	switch job {
	case "migrate":
		open(t, path)
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed, or its parent ends
	case "fork":
		parent := played(t, open(t, path), "parent", 2, 0)
		for seq := range uint64(100) {
			require.NoError(t, parent.Keep(&journal.Receipt{Seq: seq + 1}, copies(parent, killedForkSize)...))
		}
	case "prune":
		_, err := Prune(t.Context(), path, PruneOptions{Filter: Filter{Status: Finished}})
		require.NoError(t, err)
	}
}

func start(t testing.TB, job, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChildProcess$")
	cmd.Env = append(os.Environ(), "STORE_TEST_JOB="+job, "STORE_TEST_FILE="+path)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return cmd
}

// killWhen kills a process as soon as a condition holds.
func killWhen(t *testing.T, cmd *exec.Cmd, condition func() bool) {
	for deadline := time.Now().Add(time.Minute); !condition(); {
		require.True(t, time.Now().Before(deadline), "the moment never came")
	}
	require.NoError(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
}

func TestAMigrationSurvivesAKill(t *testing.T) {
	episodes, entries := read(t, fixture(t), Filter{})
	whole := fixture(t)
	open(t, whole)
	versions := map[int]int{}
	for written := 0; written < len(contents(t, whole+"-wal")); written += 2048 {
		path := fixture(t)
		killWhen(t, start(t, "migrate", path), func() bool {
			log, err := os.Stat(path + "-wal")
			return err == nil && log.Size() >= int64(written)
		})
		versions[versionOf(t, path)]++
		for range 2 { // as the kill left it, and after the next start
			gotEpisodes, gotEntries := read(t, path, Filter{})
			require.Equal(t, episodes, gotEpisodes)
			require.Equal(t, entries, gotEntries)
			require.NoError(t, check(t, path))
			require.NoError(t, open(t, path).Close())
		}
		require.Equal(t, 2, versionOf(t, path))
	}
	t.Log("kills by the version that they left:", versions)
}

func TestAKilledForkIsWholeOrAbsent(t *testing.T) {
	for cutShort, tries := 0, 0; cutShort < testenv.Sized(1, 3); tries++ {
		require.Less(t, tries, 50, "no kill came during a fork")
		s, path := openNew(t)
		require.NoError(t, s.Close())
		db, err := connect(path, "ro")
		require.NoError(t, err)
		watcher := &Store{db: db}
		killWhen(t, start(t, "fork", path), func() bool {
			return count(t, watcher, "drafts") > cutShort && count(t, watcher, "episodes") > cutShort*killedForkSize
		})
		if count(t, watcher, "drafts") > 0 {
			cutShort++
		}
		visible := len(ids(t, path, Filter{}))
		require.NoError(t, db.Close())

		s = open(t, path)
		parent, err := s.Load("parent")
		require.NoError(t, err)
		made := int(parent.Receipt.Seq) * killedForkSize
		assert.Equal(t, 1+made, visible)
		for rows, want := range map[string]int{"episodes": 1 + made, "sessions": 1 + made, "entries": 3 + made, "forks": made, "drafts": 0} {
			assert.Equal(t, want, count(t, s, rows), rows)
		}
	}
}

func TestTheNextPruneFinishesAKilledOne(t *testing.T) {
	s, path := openNew(t)
	parent := played(t, s, "", 1, 0)
	require.NoError(t, parent.Keep(nil, copies(parent, 1)...))
	played(t, s, "", 20*rowsPerSweep, 0)
	_, want := read(t, path, Filter{ID: 2})
	all := count(t, s, "entries")
	killWhen(t, start(t, "prune", path), func() bool { return count(t, s, "entries") < all })
	require.NoError(t, check(t, path))
	assert.Equal(t, Pruned{}, prune(t, path, PruneOptions{Filter: Filter{Status: Finished}}))
	assert.Equal(t, 3, count(t, s, "entries"))
	_, got := read(t, path, Filter{})
	assert.Equal(t, want, got)
}
