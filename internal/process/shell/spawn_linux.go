//go:build amd64 || arm64

package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// A spawnRequest starts bubblewrap over a machine's tree. It comes with the mount and network namespaces, and then
// the command's stdin, stdout and stderr and a pipe from which bubblewrap reads a byte before it runs the command.
// The reply has a pidfd and the /proc folder of the command's process, and the disk with a job's folders.
type spawnRequest struct {
	Bwrap   string
	Args    []string // the last of bubblewrap's arguments
	Network bool
	Limits  Limits
	Nice    int
	Folders map[string]string // as in Job
}

var confinement = []string{
	"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
	"--uid", "0", "--gid", "0", "--hostname", hostname, "--as-pid-1", "--new-session",
	"--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER",
	"--block-fd", "3", "--info-fd", "4", "--seccomp", "5",
	"--bind", treeDir, "/", "--proc", "/proc", "--chdir", "/",
	"--dev", "/dev", "--bind", treeDir + "/dev/shm", "/dev/shm", "--remount-ro", "/dev",
}

func (s *spawnRequest) do(mounts, network *os.File, streams []*os.File) (rep reply, err error) {
	if err = unix.Setns(fd(mounts), unix.CLONE_NEWNS); err == nil && !s.Network {
		err = unix.Setns(fd(network), unix.CLONE_NEWNET)
	}
	if err != nil {
		return rep, os.NewSyscallError("setns", err)
	}
	binds, err := s.copyFolders()
	if err != nil {
		return rep, err
	}
	pid, err := s.start(slices.Concat([]string{"bwrap"}, confinement, binds, s.Args), streams)
	if err != nil {
		return rep, err
	}
	pidfd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err == nil {
		folders, openErr := openAll("/proc/"+strconv.Itoa(pid), jobDir)
		rep.files = append([]*os.File{os.NewFile(uintptr(pidfd), "pidfd")}, folders...)
		err = errors.Join(openErr, s.limit(pid))
	}
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL) // it may have failed already
		closeAll(rep.files...)
		return reply{}, err
	}
	return rep, nil
}

// copyFolders fills a disk that no other process of the machine has in its namespace, and returns how to mount it.
func (s *spawnRequest) copyFolders() (binds []string, err error) {
	if len(s.Folders) == 0 {
		return nil, nil
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, os.NewSyscallError("unshare", err)
	}
	if err := mountDisk(jobDir); err != nil {
		return nil, err
	}
	for name, source := range s.Folders {
		if err = os.MkdirAll(jobDir+name, 0o755); err == nil && source != "" {
			err = copyFolder(unix.AT_FDCWD, source, jobDir+name)
		}
		if err != nil {
			return nil, errors.New(err.Error()) // not a refusal, as the folder is the task's
		}
		binds = append(binds, "--bind", jobDir+name, name)
	}
	return binds, limitDisk(jobDir, s.Limits, true)
}

// start returns the id of the first process in the new namespaces.
func (s *spawnRequest) start(args []string, streams []*os.File) (int, error) {
	info, farInfo, infoErr := os.Pipe()
	farFilter, filter, filterErr := os.Pipe()
	defer closeAll(info, farInfo, farFilter, filter)
	_, writeErr := filter.Write(seccompFilter())
	if err := errors.Join(infoErr, filterErr, writeErr, filter.Close()); err != nil {
		return 0, err
	}
	var fds []uintptr
	for _, f := range append(slices.Clip(streams), farInfo, farFilter) {
		fds = append(fds, f.Fd())
	}
	if _, err := syscall.ForkExec(s.Bwrap, args, &syscall.ProcAttr{Files: fds}); err != nil {
		return 0, fmt.Errorf("starting %s: %w", s.Bwrap, err)
	}
	closeAll(farInfo)
	var started struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) != nil || started.PID <= 1 {
		return 0, errors.New("bubblewrap made no namespaces")
	}
	return started.PID, nil
}

// limit must come after the process has its own user namespace. A limit on processes
// that is set before that also bounds the sum over all of the user's namespaces.
func (s *spawnRequest) limit(pid int) (err error) {
	for resource, most := range map[int]uint64{
		unix.RLIMIT_NPROC:  uint64(s.Limits.Processes),
		unix.RLIMIT_NOFILE: 4096,
		unix.RLIMIT_CORE:   1, // unlike 0, this also keeps a crash from the host's handler
	} {
		var had unix.Rlimit
		err = errors.Join(err, unix.Prlimit(pid, resource, nil, &had))
		most = min(most, had.Max)
		err = errors.Join(err, unix.Prlimit(pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil))
	}
	_ = unix.Setpriority(unix.PRIO_PROCESS, pid, s.Nice) // fails if gymd's own is lower still
	// If the host runs out of memory all the same, the kernel is to kill a machine's process and not gymd.
	return errors.Join(err, os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0))
}
