package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A Family is a process, by its id, with all its living descendants. Only Linux can measure it.
type Family int32

// CPUSeconds returns the time that the family's processes have run.
func (f Family) CPUSeconds() (total float64) {
	for _, pid := range f.members() {
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|2), &used) // as clock_getcpuclockid does; one that has ended counts for nothing
		total += float64(used.Nano()) / 1e9
	}
	return total
}

// Memory returns the bytes of a line of smaps_rollup, such as Rss, or Pss, which counts shared pages once.
func (f Family) Memory(line string) (total float64) {
	for _, pid := range f.members() {
		var kibibytes float64
		_, rest, _ := strings.Cut(ReadProc(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "\n"+line+":")
		_, _ = fmt.Sscan(rest, &kibibytes) // one that has ended counts for nothing
		total += kibibytes * 1024
	}
	return total
}

func (f Family) members() []Family {
	children := map[Family][]Family{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range stats {
		var pid, parent Family
		stat := ReadProc(path) // the name, in brackets after the id, may hold spaces
		if _, err := fmt.Sscan(filepath.Base(filepath.Dir(path))+stat[strings.LastIndexByte(stat, ')')+1:], &pid, new(string), &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	found := []Family{f}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// ReadProc returns the text of a file of /proc, or nothing if its process has ended.
func ReadProc(path string) string {
	text, _ := os.ReadFile(path) //nolint:gosec // a path in /proc
	return string(text)
}
