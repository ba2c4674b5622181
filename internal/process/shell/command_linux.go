//go:build amd64 || arm64

package shell

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// startTimeout is how long a new shell gets to take over a state.
	startTimeout = 10 * time.Second

	// maxSlowdown ends a command that hides its time in processes that nobody waits for.
	maxSlowdown = 500

	killedCode = 128 + 9
)

// hasShell reports whether the working shell is still there.
func (s *session) hasShell() bool {
	return s.shellID != 0 && !isDone(s.dead) && s.latest().exit.id != s.shellID
}

// startShell starts a working shell in a state. The shell is ready if the result says Finished.
func (s *session) startShell(ctx context.Context, from state, share *share) (Result, error) {
	s.lastID++
	s.shellID, s.shellPID = s.lastID, 0
	// A shell that was killed may take one more byte, and leave half a line.
	return s.exchange(ctx, fmt.Sprintf("\n\nstart %d\n", s.shellID), from.restore(), startTimeout, share)
}

// run runs a command in the working shell.
func (s *session) run(ctx context.Context, command string, timeout time.Duration, share *share) (Result, error) {
	return s.exchange(ctx, "", command, timeout, share)
}

// exchange kills the shell, and what the command has started, unless the command returns. The result has no output.
func (s *session) exchange(ctx context.Context, before, command string, timeout time.Duration, share *share) (Result, error) {
	var earlier []int
	if p, ok := s.processes(); ok {
		earlier = p.ids(".")
	}
	s.setBusy(true)
	defer s.setBusy(false)
	s.lastID++
	defer s.send(before + commandLine(s.lastID, command))()
	result, err := s.await(ctx, timeout, share)
	if err != nil || result.End == TimedOut {
		spared := slices.DeleteFunc(earlier, func(pid int) bool { return pid == s.shellPID })
		if p, ok := s.processes(); !ok || !p.killAllBut(spared) {
			s.kill()
			<-s.dead
		}
	}
	if err != nil || result.End != Finished {
		s.shellID = 0
	}
	return result, err
}

// send writes in the background, as the shell may never read. stop gives up.
func (s *session) send(text string) (stop func()) {
	sent := make(chan struct{})
	_ = s.input.SetWriteDeadline(time.Time{}) // a pipe has deadlines
	go func() {
		defer close(sent)
		_, _ = s.input.WriteString(text) // await sees the shell's end
	}()
	return func() {
		_ = s.input.SetWriteDeadline(time.Now())
		<-sent
	}
}

func (s *session) await(ctx context.Context, timeout time.Duration, share *share) (result Result, _ error) {
	var used time.Duration
	defer func() { result.Took = min(used, timeout) }()
	var last, lastServed sample
	for {
		dead := isDone(s.dead) // first, so that its last reports are in
		switch latest := s.latest(); {
		case latest.done.id == s.lastID:
			s.shellPID = latest.pid
			return Result{ExitCode: latest.done.code}, nil
		case dead:
			end, err := s.cause()
			return Result{ExitCode: killedCode, End: end}, err
		case latest.exit.id == s.shellID:
			return Result{ExitCode: latest.exit.code, End: ShellExited}, nil
		case used >= timeout:
			return Result{ExitCode: killedCode, End: TimedOut}, nil
		}
		select {
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		case <-s.news:
		case <-s.dead:
		case now := <-s.samples:
			served := s.sampleServices(now.at)
			if !last.at.IsZero() {
				spent := now.since(last)
				if now.runnable == 0 && s.waitsForGymd() {
					spent = 0
				} else if now.runnable == 0 {
					spent = min(spent, served.since(lastServed))
				}
				used += max(spent, now.at.Sub(last.at)/maxSlowdown)
			}
			last, lastServed = now, served
			share.observe(now.at, now.runnable+served.runnable > 0)
		}
	}
}

// sampleServices sums up their use of the cores.
func (s *session) sampleServices(at time.Time) sample {
	sum := sample{at: at}
	for _, service := range s.services {
		if p, ok := service.processes(); ok {
			one := p.sample(math.MaxInt64)
			sum.ran, sum.waited, sum.runnable = sum.ran+one.ran, sum.waited+one.waited, sum.runnable+one.runnable
		}
	}
	return sum
}

func (s *session) waitsForGymd() bool { return s.printed.behind() || s.status.behind() }

// background names the processes besides the two shells.
func (s *session) background() (names []string) {
	if p, ok := s.processes(); ok {
		for _, pid := range p.ids(".") {
			if stat := p.stat(strconv.Itoa(pid)); isLiving(stat) && pid != 1 && pid != s.shellPID {
				names = append(names, fmt.Sprintf("%q (pid %d)", stat.Name, pid))
			}
		}
	}
	return names
}
