//go:build amd64 || arm64

package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// A machine's disk is a tmpfs in a mount namespace of its own. It covers /sys, where nobody keeps a root or a task.
const (
	diskDir  = "/sys"
	lowerDir = diskDir + "/lower" // the root, as given
	upperDir = diskDir + "/upper" // new and changed files
	workDir  = diskDir + "/work"  // the overlay's own
	emptyDir = diskDir + "/empty"
	treeDir  = diskDir + "/tree" // what the machine sees as /
	jobDir   = diskDir + "/job"  // a job's private folders, in a namespace of the job's own
)

const hostname = "sandbox"

// systemPaths are all that a machine with no root gets from the host.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/terminfo",
	"/etc/ssl/certs", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs",
}

// notSystemPaths lie within those, but are where people keep their own projects and settings.
var notSystemPaths = []string{"/usr/src", "/usr/local/src", "/usr/local/etc"}

// A buildRequest makes a machine's files and network. It comes with the root's mount if Mapped, and then with
// the disk to copy if Fork. The reply has the mount namespace, the network namespace, the disk and the tree.
type buildRequest struct {
	Config
	Mapped, Fork bool
}

func (b *buildRequest) do(files []*os.File) (rep reply, err error) {
	err = inOrder(
		func() error { return os.NewSyscallError("unshare", unix.Unshare(unix.CLONE_NEWNS)) },
		b.makeNetwork,
		func() error { return mountDisk(diskDir, lowerDir, upperDir, workDir, emptyDir, treeDir, jobDir) },
		func() error {
			if b.Fork {
				return copyFolder(fd(files[len(files)-1]), path.Base(upperDir), upperDir)
			}
			return b.writeSkeleton()
		},
		func() error { return b.mountTree(files) },
		b.mountWithinTree,
		func() error { return limitDisk(diskDir, b.Limits, false) },
		func() (err error) {
			rep.files, err = openAll("/proc/thread-self/ns/mnt", "/proc/thread-self/ns/net", diskDir, treeDir)
			return err
		},
	)
	if err == nil && !b.Fork {
		if err = b.enterAndFillDir(rep.files[3]); err == nil {
			rep.Shell, err = findShell()
		}
	}
	if err != nil {
		closeAll(rep.files...)
		return reply{}, err
	}
	return rep, nil
}

func (b *buildRequest) makeNetwork() error {
	if b.Network {
		return nil
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("making a network namespace: %w", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return fmt.Errorf("bringing up the loopback: %w", err)
	}
	return os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
}

func mountDisk(at string, folders ...string) error {
	err := mount("tmpfs", at, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	for _, folder := range folders {
		err = errors.Join(err, os.Mkdir(folder, 0o755))
	}
	return err
}

// limitDisk comes last, so that a full disk can be copied. With more, the limits are on top of what is there.
func limitDisk(at string, limits Limits, more bool) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(at, &disk); err != nil {
		return os.NewSyscallError("statfs", err)
	}
	bytes, files := int64(disk.Blocks-disk.Bfree)*disk.Bsize, int(disk.Files-disk.Ffree)
	if more {
		limits.DiskBytes, limits.Files = limits.DiskBytes+bytes, limits.Files+files
	}
	options := fmt.Sprintf("size=%d,nr_inodes=%d", max(limits.DiskBytes, bytes), max(limits.Files, files))
	return mount("tmpfs", at, "", unix.MS_REMOUNT|unix.MS_NOSUID|unix.MS_NODEV, options)
}

// writeSkeleton writes what every machine needs. In the upper layer, a folder overrides a link of the root's.
func (b *buildRequest) writeSkeleton() (err error) {
	folders := append([]string{"/proc", "/dev/shm", "/etc", "/tmp"}, b.Private...)
	texts := map[string]string{
		"/etc/hostname": hostname + "\n",
		"/etc/hosts":    "127.0.0.1\tlocalhost " + hostname + "\n::1\tlocalhost\n",
	}
	if b.Network {
		text, _ := os.ReadFile("/etc/resolv.conf") // a host may have none
		texts["/etc/resolv.conf"] = string(text)
	}
	if b.Root == "" {
		folders = append(folders, "/root", "/home", "/run", "/var/tmp")
		texts["/etc/passwd"] = "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n"
		texts["/etc/group"] = "root:x:0:\nnogroup:x:65534:\n"
	}
	for _, folder := range folders {
		err = errors.Join(err, os.MkdirAll(upperDir+folder, 0o755))
	}
	for name, text := range texts {
		err = errors.Join(err, os.WriteFile(upperDir+name, []byte(text), 0o644))
	}
	for _, name := range b.fromHost() {
		err = errors.Join(err, os.MkdirAll(upperDir+path.Dir(name), 0o755))
		if isFolder(name) {
			err = errors.Join(err, os.MkdirAll(upperDir+name, 0o755))
		} else {
			err = errors.Join(err, os.WriteFile(upperDir+name, nil, 0o644))
		}
	}
	return errors.Join(err, unix.Chmod(upperDir+"/tmp", 0o1777), unix.Chmod(upperDir+"/dev/shm", 0o1777))
}

func (b *buildRequest) fromHost() []string {
	return slices.DeleteFunc(slices.Clone(systemPaths), func(name string) bool {
		return b.Root != "" || unix.Access(name, unix.F_OK) != nil
	})
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (b *buildRequest) mountTree(files []*os.File) (err error) {
	switch {
	case b.Root == "":
		return mount(upperDir, treeDir, "", unix.MS_BIND, "")
	case b.Mapped:
		err = attach(files[0], lowerDir)
	default:
		err = mount(b.Root, lowerDir, "", unix.MS_BIND, "")
	}
	if err != nil {
		return err
	}
	const options = "userxattr,lowerdir=" + lowerDir + ",upperdir=" + upperDir + ",workdir=" + workDir
	return mount("overlay", treeDir, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// mountWithinTree mounts each folder above a mount on itself first. A mount point can't be renamed or
// removed, so the policy can't put anything else at these paths, for a job or a fork to mount on.
func (b *buildRequest) mountWithinTree() (err error) {
	above := map[string]bool{}
	for _, name := range append(b.fromHost(), b.Private...) {
		for name = path.Dir(name); name != "/"; name = path.Dir(name) {
			above[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(above)) {
		err = errors.Join(err, bind(treeDir+name, treeDir+name, 0))
	}
	for _, name := range b.fromHost() {
		err = errors.Join(err, bind(name, treeDir+name, unix.MOUNT_ATTR_RDONLY))
	}
	for _, name := range notSystemPaths {
		if info, missing := os.Lstat(name); b.Root == "" && missing == nil && info.IsDir() {
			err = errors.Join(err, bind(emptyDir, treeDir+name, unix.MOUNT_ATTR_RDONLY))
		}
	}
	for _, name := range append([]string{"/proc"}, b.Private...) {
		err = errors.Join(err, bind(emptyDir, treeDir+name, unix.MOUNT_ATTR_RDONLY))
	}
	return errors.Join(err, bind(upperDir+"/dev", treeDir+"/dev", unix.MOUNT_ATTR_RDONLY), bind(upperDir+"/dev/shm", treeDir+"/dev/shm", 0))
}

// bind mounts source with all that is mounted below it.
func bind(source, target string, attributes uint64) error {
	detached, err := detach(source, &unix.MountAttr{Attr_set: attributes | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE})
	if err != nil {
		return err
	}
	defer detached.Close()
	return attach(detached, target)
}

// detach returns a new mount of source that is not yet anywhere.
func detach(source string, attributes *unix.MountAttr) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, &fs.PathError{Op: "open_tree", Path: source, Err: err}
	}
	detached := os.NewFile(uintptr(fd), source)
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attributes); err != nil {
		closeAll(detached)
		return nil, &fs.PathError{Op: "mount_setattr", Path: source, Err: err}
	}
	return detached, nil
}

// attach follows no link on the way to target.
func attach(detached *os.File, target string) error {
	at, err := unix.Openat2(unix.AT_FDCWD, target, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		err = errors.Join(unix.MoveMount(fd(detached), "", at, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH), unix.Close(at))
	}
	if err != nil {
		return fmt.Errorf("mounting on %s: %w", target, err)
	}
	return nil
}

func (b *buildRequest) enterAndFillDir(tree *os.File) (err error) {
	var files *os.File
	if b.Files != "" {
		if files, err = os.Open(b.Files); err != nil {
			return err
		}
		defer files.Close()
	}
	if err := changeRoot(tree); err != nil {
		return err
	}
	if err := os.MkdirAll(b.Dir, 0o755); err != nil || files == nil {
		return err
	}
	if err := copyFolder(fd(files), ".", b.Dir); err != nil {
		return fmt.Errorf("filling %s from %s: %s", b.Dir, b.Files, err.Error()) // not a refusal, as the folder is the task's
	}
	return nil
}

func findShell() (string, error) {
	for _, shell := range []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/bin/sh", "/usr/bin/sh"} {
		if unix.Access(shell, unix.X_OK) == nil {
			return shell, nil
		}
	}
	return "", errors.New("the root has neither /bin/bash nor /bin/sh")
}
