package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/internal/engine"
)

const hello, helloOutput = "print(6 * 7)", "42\n"

// newEpisode returns a session that has run its first code through the step path.
func newEpisode(box *sandbox.Sandbox) (*engine.Session, error) {
	s := engine.NewSession(echo.Kind, engine.Options{Executor: box, CodeMode: true})
	return s, expect(s, hello, `"stdout":`+strconv.Quote(helloOutput))
}

func expect(s *engine.Session, code, want string) error {
	action, _ := envcore.CodeAction{Code: code}.MarshalJSON() // it never fails
	out, err := s.Do(context.Background(), engine.Request{Op: engine.OpStep, Data: action})
	if reply := string(out.AppendJSON(nil)); err == nil && !strings.Contains(reply, want) {
		err = fmt.Errorf("wanted %s in %.300s", want, reply)
	}
	return err
}

// startTimes takes turns between the sandbox and bubblewrap. cold is zero if that is missing.
func startTimes(box *sandbox.Sandbox) (warm, cold time.Duration, err error) {
	var warms, colds []time.Duration
	for range 100 {
		start := time.Now()
		s, err := newEpisode(box)
		warms = append(warms, time.Since(start))
		if err := errors.Join(err, s.Close()); err != nil {
			return 0, 0, err
		}
		start = time.Now()
		out, err := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", box.Python(), "-I", "-c", hello).Output()
		if errors.Is(err, exec.ErrNotFound) {
			colds = append(colds, 0)
		} else if colds = append(colds, time.Since(start)); string(out) != helloOutput {
			return 0, 0, fmt.Errorf("bwrap printed %q: %w", out, err)
		}
	}
	return rig.Median(warms), rig.Median(colds), nil
}

func episodeRate(box *sandbox.Sandbox) (float64, error) {
	const duration = 3 * time.Second
	var episodes atomic.Int64
	var wg sync.WaitGroup
	errs := make([]error, 2*runtime.NumCPU())
	start := time.Now()
	for i := range errs {
		wg.Go(func() {
			for errs[i] == nil && time.Since(start) < duration {
				s, err := newEpisode(box)
				errs[i] = errors.Join(err, s.Close())
				episodes.Add(1)
			}
		})
	}
	wg.Wait()
	return float64(episodes.Load()) / time.Since(start).Seconds(), errors.Join(errs...)
}

func toolCallTime(box *sandbox.Sandbox) (time.Duration, error) {
	const calls = 1000
	s, err := newEpisode(box)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	var times []time.Duration
	for range 15 {
		start := time.Now()
		err = errors.Join(err, expect(s, fmt.Sprintf("for i in range(%d): assert echo_message(str(i)) == str(i)", calls), `"exit_code":0`))
		times = append(times, time.Since(start)/calls)
	}
	return rig.Median(times), err
}

// idleMemory returns the bytes that each episode adds to this process and the sandbox's.
func idleMemory(box *sandbox.Sandbox) (float64, error) {
	const episodes = 1000
	family := rig.Family(os.Getpid())
	before := family.Memory("Pss")
	for range episodes {
		s, err := newEpisode(box)
		if err != nil {
			return 0, err
		}
		defer s.Close()
	}
	return (family.Memory("Pss") - before) / episodes, nil
}

func killDelay(box *sandbox.Sandbox) (worst time.Duration, err error) {
	for range 5 {
		for _, code := range []string{"while True: pass", "import time; time.sleep(99)"} {
			s, startErr := newEpisode(box)
			start := time.Now()
			runErr := expect(s, code, "TimeoutError")
			worst = max(worst, time.Since(start)-timeLimit)
			err = errors.Join(err, startErr, runErr, s.Close())
		}
	}
	return worst, err
}
