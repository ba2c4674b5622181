//go:build amd64 || arm64

package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxCollectedBytes = 1 << 20

// RunJob runs a job, which is timed as Run is. Nor is it charged for sleeping while the machine's other processes wait for a core.
func (m *Machine) RunJob(ctx context.Context, job Job) (result JobResult, _ error) {
	folders := map[string]string{}
	for name, source := range job.Folders {
		if !slices.Contains(m.config.Private, name) {
			return result, fmt.Errorf("%s is not one of the machine's private folders", name)
		} else if err := makeAbsolute(&source); err != nil {
			return result, err
		}
		folders[name] = source
	}
	if err := checkEnv(job.Env); err != nil {
		return result, err
	}
	job.Folders, job.Env = folders, slices.Concat(m.config.Env, job.Env)
	defer pauseStep(ctx, job.Timeout)()
	err := m.use(ctx, func(ctx context.Context) (err error) {
		result, err = m.runJob(ctx, job)
		return err
	})
	return result, err
}

func (m *Machine) runJob(ctx context.Context, job Job) (result JobResult, _ error) {
	share, err := acquire(ctx, jobCores, m.host.memory)
	if err != nil {
		return result, err
	}
	defer share.Release()
	m.inJob.Store(true)
	defer m.inJob.Store(false)
	swept, err := m.helper.call(request{Sweep: &sweepRequest{m.config.Private}}, m.disk, m.tree)
	result.Planted = swept.Links
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		result.Result = Result{ExitCode: 126, End: ShellExited, Notice: "A link into a private folder can't be removed: " + refusal.Reason + "."}
		return result, nil
	} else if err != nil {
		return result, err
	}

	s, err := m.spawn(spawnRequest{Folders: job.Folders}, job.Env)
	if err != nil {
		return result, err
	}
	s.services = m.sessions()
	if result.Result, err = s.startShell(ctx, initialState(m.config.Dir, job.Env), share); err == nil && result.End == Finished {
		result.Result, err = s.run(ctx, job.Command, job.Timeout, share)
	}
	if job.KeepRunning && err == nil {
		m.kept = append(m.kept, s)
	} else {
		defer s.close()
		s.kill()
		<-s.dead
	}
	// Even a job that has finished may have found the policy's services gone with the helper.
	if err = cmp.Or(err, m.checkHelper()); err != nil {
		return result, err
	}
	result.Output, result.Notice = s.takeOutput(), m.describe(result.End, job.Timeout)
	result.Files = map[string][]byte{}
	for _, name := range job.Collect {
		if data, err := collect(s.jobDisk, name); err != nil {
			return result, fmt.Errorf("reading %s: %w", name, err)
		} else if data != nil {
			result.Files[name] = data
		}
	}
	return result, nil
}

// collect returns nil if the job has left no regular file there that is small enough.
func collect(disk *os.File, name string) ([]byte, error) {
	how := &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	file, err := unix.Openat2(fd(disk), strings.TrimPrefix(name, "/"), how)
	if isShortage(err) {
		return nil, err
	} else if err != nil {
		return nil, nil // what is there, or isn't, is the job's doing
	}
	f := os.NewFile(uintptr(file), name)
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxCollectedBytes {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(f, maxCollectedBytes))
}
