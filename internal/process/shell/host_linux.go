//go:build amd64 || arm64

package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/process"
)

const enableNamespaces = "It needs user namespaces in which it may mount. " +
	"On Ubuntu, run `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, check that `sysctl user.max_user_namespaces` is not 0. " +
	"In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"

var defaultEnv = []string{
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "USER=root", "TERM=dumb",
}

// A Host starts machines, and shares the cores and the memory among them. It is safe for concurrent use.
type Host struct {
	bwrap    string
	memory   *process.Budget
	machines *process.Group

	mu     sync.Mutex
	helper *helper
}

// Open checks that this system can confine a shell. If it can't, the error says what to install or enable.
func Open() (*Host, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("a confined shell needs bwrap, which is not in PATH: install the package bubblewrap, from your system or from conda-forge")
	}
	if err := checkKernel(); err != nil {
		return nil, err
	}
	h := &Host{bwrap: bwrap, memory: process.NewBudget("memory for machines", process.HalfOfMemory()), machines: process.NewGroup(ErrClosed)}
	m, err := h.Start(context.Background(), Config{})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("gymd can't confine a shell here (%w). %s", err, enableNamespaces), h.Close())
	}
	return h, m.Close()
}

func checkKernel() error {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system) // fails only for a bad address
	release := unix.ByteSliceToString(system.Release[:])
	if _, _ = fmt.Sscanf(release, "%d.%d", &major, &minor); major < 5 || major == 5 && minor < 14 {
		return fmt.Errorf("a confined shell needs Linux 5.14 or later, which counts each episode's processes apart, and this is %s", release)
	}
	return nil
}

// Start returns a new machine. ctx bounds only the start.
func (h *Host) Start(ctx context.Context, config Config) (*Machine, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	defer pauseStep(ctx, 0)()
	share, err := acquire(ctx, commandCores, h.memory)
	if err != nil {
		return nil, err
	}
	defer share.Release()
	m, err := h.build(ctx, config, nil)
	if err != nil {
		return nil, err
	}
	if err := m.use(ctx, func(ctx context.Context) error { return m.startFirstShell(ctx, share) }); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// complete checks a config, and fills in its defaults.
func (c Config) complete() (Config, error) {
	if err := errors.Join(makeAbsolute(&c.Root), makeAbsolute(&c.Files)); err != nil {
		return c, err
	}
	c.Dir, c.Env, c.Private = path.Join("/", c.Dir), slices.Concat(defaultEnv, c.Env), slices.Clone(c.Private)
	for i, name := range c.Private {
		overlaps := func(other string) bool {
			return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
		}
		if name != path.Join("/", name) || name == "/" || slices.ContainsFunc(append([]string{"/proc", "/dev"}, c.Private[:i]...), overlaps) {
			return c, fmt.Errorf("the private folder %q must be a clean absolute path, apart from the others and from /proc and /dev", name)
		}
	}
	l := c.Limits
	if min(l.DiskBytes, l.MemoryBytes, int64(min(l.Files, l.Processes, l.OutputBytes))) < 0 {
		return c, fmt.Errorf("a machine's limits can't be negative: %+v", l)
	}
	c.Limits = Limits{
		DiskBytes: cmp.Or(l.DiskBytes, 1<<30), Files: cmp.Or(l.Files, 200_000), MemoryBytes: cmp.Or(l.MemoryBytes, 2<<30),
		Processes: cmp.Or(l.Processes, 512), OutputBytes: cmp.Or(l.OutputBytes, 16<<10),
	}
	return c, checkEnv(c.Env)
}

// makeAbsolute prepares a path for the helper, which has another working folder. An empty one stays so.
func makeAbsolute(name *string) (err error) {
	if *name != "" {
		*name, err = filepath.Abs(*name)
	}
	return err
}

func checkEnv(env []string) error {
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); name == "" || strings.ContainsRune(entry, 0) {
			return fmt.Errorf("the variable %q has no name, or holds a zero byte", name)
		}
	}
	return nil
}

// build returns a machine that has files and no shell yet. The files are a copy of original's, if that is not nil.
func (h *Host) build(ctx context.Context, config Config, original *Machine) (*Machine, error) {
	m := &Machine{host: h, config: config, turn: make(chan struct{}, 1), gone: make(chan struct{})}
	m.state = initialState(config.Dir, config.Env)
	var end context.CancelCauseFunc
	m.life, end = context.WithCancelCause(context.Background())
	release, err := h.machines.Start(ctx, func(context.Context) (stop func(), err error) {
		if m.helper, err = h.liveHelper(); err == nil {
			err = m.build(original)
		}
		return func() {
			end(ErrClosed)
			m.drop()
		}, err
	})
	if err != nil {
		end(err)
		return nil, err
	}
	m.release = release
	return m, nil
}

// liveHelper replaces a helper that something outside has killed. Its machines are lost, but new ones work.
func (h *Host) liveHelper() (_ *helper, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.helper != nil && h.helper.isGone() {
		h.helper.close()
		h.helper = nil
	}
	if h.helper == nil {
		h.helper, err = startHelper()
	}
	return h.helper, err
}

// mapRoot returns nil for a root that belongs to the machines' user. An overlay lets no other user's files be
// changed, so under root it returns a mount in which root's files are that user's.
func (h *helper) mapRoot(root string) (*os.File, error) {
	var stat unix.Stat_t
	if err := unix.Stat(root+"/", &stat); err != nil {
		return nil, fmt.Errorf("the root %s: %w", root, err)
	}
	switch owner := int(stat.Uid); {
	case h.asRoot && owner == nobody, !h.asRoot && owner == os.Geteuid():
		return nil, nil
	case !h.asRoot:
		return nil, fmt.Errorf("the root %s belongs to another user, so an episode couldn't change its files: use a copy of your own", root)
	case owner != 0:
		return nil, fmt.Errorf("the root %s belongs to user %d, so an episode couldn't change its files: run gymd as that user, or use a copy that is root's", root, owner)
	}
	users, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", h.cmd.Process.Pid))
	if err != nil {
		return nil, err
	}
	defer users.Close()
	mapped, err := detach(root, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(users.Fd()), Propagation: unix.MS_PRIVATE})
	if err != nil {
		return nil, fmt.Errorf("episodes run as user %d, and this system can't lend them root's files (%w): run `chown -R %[1]d:%[1]d %[3]s`", nobody, err, root)
	}
	return mapped, nil
}

// Close ends all machines.
func (h *Host) Close() error {
	h.machines.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.helper != nil {
		h.helper.close()
		h.helper = nil
	}
	return nil
}
