package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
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
	return median(warms), median(colds), nil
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
	return median(times), err
}

// idleMemory returns the bytes of all the sandbox's processes, the parent included, for each episode.
func idleMemory(box *sandbox.Sandbox) (float64, error) {
	const episodes = 1000
	for range episodes {
		s, err := newEpisode(box)
		if err != nil {
			return 0, err
		}
		defer s.Close()
	}
	var kibibytes float64
	measured := 0
	for _, pid := range descendants(strconv.Itoa(os.Getpid())) {
		text, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // the count below shows a failure
		var pss float64
		if _, rest, ok := strings.Cut(string(text), "\nPss:"); ok {
			_, _ = fmt.Sscan(rest, &pss)
			kibibytes, measured = kibibytes+pss, measured+1
		}
	}
	if measured <= episodes {
		return 0, fmt.Errorf("the memory of only %d processes could be read", measured)
	}
	return kibibytes * 1024 / episodes, nil
}

func descendants(root string) []string {
	children := map[string][]string{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		text, _ := os.ReadFile(path) // it may have ended
		if fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])); len(fields) > 1 {
			children[fields[1]] = append(children[fields[1]], filepath.Base(filepath.Dir(path)))
		}
	}
	found := children[root]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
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
