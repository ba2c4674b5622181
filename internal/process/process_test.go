//go:build unix

package process_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/internal/process"
)

func shell(t *testing.T, script string, log func(string)) *process.Child {
	child, err := process.Start(process.Command{Args: []string{"sh", "-c", script}, Env: process.Environ(nil), Log: log})
	require.NoError(t, err)
	t.Cleanup(child.Close)
	return child
}

func TestAnExitIsReportedWithItsLastLines(t *testing.T) {
	child := shell(t, `seq 10000 >&2; printf 'the\033end' >&2; exit 3`, nil)
	<-child.Life.Done()
	assert.Equal(t, 3, child.Status().ExitStatus())
	assert.True(t, strings.HasSuffix(child.LastLines(), "\n10000\nthe end"), child.LastLines())
	assert.LessOrEqual(t, len(child.LastLines()), 2048)
}

func TestALoggedChildTalksOnOtherDescriptors(t *testing.T) {
	var lines []string
	child := shell(t, `echo out; echo err >&2; read word <&3; echo "$word" >&4`, func(line string) { lines = append(lines, line) })
	_, err := io.WriteString(child.In, "hello\n")
	require.NoError(t, err)
	reply, err := io.ReadAll(child.Out)
	require.NoError(t, err)
	<-child.Life.Done()
	assert.Equal(t, "hello\n", string(reply))
	assert.Equal(t, []string{"out", "err"}, lines)
}

func TestCloseKillsAChildThatIgnoresSIGTERM(t *testing.T) {
	child := shell(t, `trap '' TERM; echo; sleep 600`, nil)
	_, err := child.Out.Read(make([]byte, 1))
	require.NoError(t, err)
	child.Close()
	<-child.Life.Done()
	assert.Equal(t, "signal: killed", child.Status().String())
}

func TestAPoolReusesWorkersAndMakesCallersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := process.Pool[int]{Queue: process.NewQueue("workers", 1)}
		require.NoError(t, pool.Use(t.Context(), func(int) (int, error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			assert.EqualError(t, pool.Use(ctx, nil), "waiting for workers: context deadline exceeded")
			return 7, nil
		}))
		require.NoError(t, pool.Use(t.Context(), func(worker int) (int, error) {
			assert.Equal(t, 7, worker)
			return 0, nil
		}))
		assert.Empty(t, pool.Drain())
	})
}

func TestSparesSkipTheUnusableAndAreRefilled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		spares := process.NewSpares(2, process.NewQueue("starts", 1), func(context.Context) (int64, error) { return started.Add(1), nil }, nil)
		spares.Refill()
		synctest.Wait()
		worker, err := spares.Take(t.Context(), func(worker int64) bool { return worker != 1 })
		require.NoError(t, err)
		assert.EqualValues(t, 2, worker)
		var left []int64
		spares.Close(func(worker int64) { left = append(left, worker) })
		assert.Equal(t, []int64{3, 4}, left)
	})
}

func TestAGroupClosesMembersThatAreStillStarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed, stopped := errors.New("closed"), false
		group := process.NewGroup(closed)
		go func() {
			_, err := group.Start(t.Context(), func(ctx context.Context) (func(), error) {
				<-ctx.Done()
				return func() { stopped = true }, nil
			})
			assert.NoError(t, err)
		}()
		synctest.Wait()
		group.Close()
		assert.True(t, stopped)
		_, err := group.Start(t.Context(), nil)
		assert.Equal(t, closed, err)
	})
}

func TestOutputEndsThoughAChildKeepsItOpen(t *testing.T) {
	t.Parallel()
	out, err := process.Output(time.Minute, "sh", "-c", `while [ -d "$0" ]; do sleep 1; done & echo found`, t.TempDir())
	require.NoError(t, err)
	assert.Equal(t, "found\n", string(out))
}
