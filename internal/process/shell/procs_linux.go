//go:build amd64 || arm64

package shell

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/internal/process"
)

// procs is a session's own /proc, which lists exactly its processes, by the ids that they have there.
// A process may end at any time, so what can't be read counts as nothing.
type procs struct{ dir *os.File }

func isLiving(s process.Stat) bool { return s.Threads > 1 || s.State != 'Z' && s.State != 0 }

func (p procs) ids(folder string) (ids []int) {
	dir, err := openAt(fd(p.dir), folder, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if name[0] <= '9' {
			id, _ := strconv.Atoi(name)
			ids = append(ids, id)
		}
	}
	return ids
}

func (p procs) read(name string) []byte {
	file, err := unix.Openat(fd(p.dir), name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	text := make([]byte, 1024)
	n, _ := unix.Read(file, text)
	_ = unix.Close(file)
	return text[:max(n, 0)]
}

func (p procs) stat(folder string) process.Stat { return process.ParseStat(p.read(folder + "/stat")) }

func (p procs) all() map[int]process.Stat {
	all := map[int]process.Stat{}
	for _, pid := range p.ids(".") {
		all[pid] = p.stat(strconv.Itoa(pid))
	}
	return all
}

// A sample sums up a session's processes at one time.
type sample struct {
	at                time.Time
	ran, waited       time.Duration // on a core, and for one
	threads, runnable int
	memory            int64
}

// sample counts shared pages once only if the sum is over limit otherwise, since that takes much longer.
func (p procs) sample(limit int64) sample {
	s := sample{at: time.Now()}
	var holders []string
	for pid, whole := range p.all() {
		s.ran, s.threads = s.ran+whole.Ran+whole.ChildrenRan, s.threads+whole.Threads
		threads := []int{pid}
		if whole.Threads > 1 {
			threads = p.ids(fmt.Sprintf("%d/task", pid))
		}
		counted := false
		for _, id := range threads {
			folder, thread := fmt.Sprintf("%d/task/%d", pid, id), whole
			if whole.Threads > 1 {
				thread = p.stat(folder)
			}
			if thread.State == 'R' {
				s.runnable++
			}
			if !counted && thread.Resident > 0 { // a first thread that has ended shows none
				counted, s.memory, holders = true, s.memory+thread.Resident, append(holders, folder)
			}
			if times := strings.Fields(string(p.read(folder + "/schedstat"))); len(times) > 1 {
				queued, _ := strconv.ParseInt(times[1], 10, 64)
				s.waited += time.Duration(queued)
			}
		}
	}
	if s.memory > limit {
		s.memory = 0
		for _, folder := range holders {
			s.memory += p.share(folder)
		}
	}
	return s
}

// share returns a process's part of the memory that the kernel can't drop and read again.
func (p procs) share(folder string) (total int64) {
	for line := range strings.Lines(string(p.read(folder + "/smaps_rollup"))) {
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains([]string{"Pss_Anon:", "Pss_Shmem:", "SwapPss:"}, fields[0]) {
			kilobytes, _ := strconv.ParseInt(fields[1], 10, 64)
			total += kilobytes << 10
		}
	}
	return total
}

// since returns how long the work since an earlier sample would surely have taken with the host to itself.
func (s sample) since(earlier sample) time.Duration {
	cores := time.Duration(min(max(s.runnable, earlier.runnable, 1), runtime.NumCPU()))
	if s.runnable == 0 {
		cores = 1
	}
	return s.usage().Since(earlier.usage(), cores*s.at.Sub(earlier.at)) / cores
}

func (s sample) usage() process.Usage {
	return process.Usage{Ran: s.ran, Waited: s.waited, Runnable: s.runnable > 0}
}

// killAllBut spares the first process, the given ones and their descendants, and waits until
// the others have ended. It reports false if new ones keep coming, or if they don't end.
func (p procs) killAllBut(spared []int) bool {
	for pause := time.Millisecond; pause < 4*time.Second; pause += pause / 2 {
		doomed := p.allBut(spared)
		if len(doomed) == 0 {
			return true
		}
		// All are stopped first, or one that waits for another would go on with its command when that one dies.
		for _, pid := range doomed {
			p.signal(pid, unix.SIGSTOP)
		}
		for _, pid := range slices.Backward(doomed) {
			p.signal(pid, unix.SIGKILL)
		}
		time.Sleep(pause)
	}
	return false
}

// allBut returns the living processes that killAllBut doesn't spare, each before its children.
func (p procs) allBut(spared []int) []int {
	all, depths := p.all(), map[int]int{}
	for pid, stat := range all {
		ancestor, depth := pid, 0
		for ; depth < len(all) && ancestor > 1 && !slices.Contains(spared, ancestor); depth++ {
			ancestor = all[ancestor].Parent
		}
		if ancestor <= 1 && pid != 1 && isLiving(stat) {
			depths[pid] = depth
		}
	}
	return slices.SortedFunc(maps.Keys(depths), func(a, b int) int { return depths[a] - depths[b] })
}

func (p procs) signal(pid int, signal unix.Signal) {
	if dir, err := openAt(fd(p.dir), strconv.Itoa(pid), unix.O_RDONLY|unix.O_DIRECTORY); err == nil {
		_ = unix.PidfdSendSignal(fd(dir), signal, nil, 0)
		closeAll(dir)
	}
}
