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
// The reply has a pidfd and the /proc folder of the command's process, the disk with a job's folders, and for
// the policy's shell a listener from watchLinks.
type spawnRequest struct {
	Bwrap   string
	Args    []string // the last of bubblewrap's arguments
	Network bool
	Limits  Limits
	Policy  bool              // it is not a job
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
	var listener *os.File
	if s.Policy {
		if listener, err = watchLinks(); err != nil {
			return rep, err
		}
	}
	pid, err := s.start(slices.Concat([]string{"bwrap"}, confinement, binds, s.Args), streams)
	if err != nil {
		closeAll(listener)
		return rep, err
	}
	pidfd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err == nil {
		folders, openErr := openAll("/proc/"+strconv.Itoa(pid), jobDir)
		rep.files = append([]*os.File{os.NewFile(uintptr(pidfd), "pidfd")}, folders...)
		err = errors.Join(openErr, s.limit(pid))
	}
	if s.Policy {
		rep.files = append(rep.files, listener)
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
func (s *spawnRequest) limit(pid int) error {
	var files, processes unix.Rlimit
	err := errors.Join(unix.Getrlimit(unix.RLIMIT_NOFILE, &files), unix.Getrlimit(unix.RLIMIT_NPROC, &processes))
	for resource, most := range map[int]uint64{
		unix.RLIMIT_NPROC: min(uint64(s.Limits.Processes), processes.Max),
		// This also bounds the descriptors that all of a user's sockets hold in passing, and the helper needs some of those.
		unix.RLIMIT_NOFILE: min(4096, files.Max/2),
	} {
		err = errors.Join(err, unix.Prlimit(pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil))
	}
	// Unlike 0, a size of 1 also keeps a crash from the host's handler.
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) // fails if it is fixed at 0
	if s.Policy {                                                              // goes behind gymd and jobs
		_ = unix.Setpriority(unix.PRIO_PROCESS, pid, 10) // fails if gymd's own is lower still
	}
	// If the host runs out of memory all the same, the kernel is to kill a machine's process and not gymd.
	return errors.Join(err, os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0))
}
