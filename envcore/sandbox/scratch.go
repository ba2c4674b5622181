package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// diskPatience is how long a disk may be short of room. Another program that has passed its limit is ended sooner.
const diskPatience = time.Second

var errDisk = failure("the disk of TMPDIR is full or failing")

// A space is an amount of a disk.
type space struct{ bytes, files int64 }

func (s space) plus(t space) space  { return space{s.bytes + t.bytes, s.files + t.files} }
func (s space) covers(t space) bool { return s.bytes >= t.bytes && s.files >= t.files }

func (s space) isNone() bool { return !s.covers(space{1, 1}) }

func (r *run) allowance() space { return space{r.config.ScratchBytes, maxScratchFiles} }

// A filling is a time until which a step's code kept the disk full by passing its limit.
type filling struct{ stepArrived, ended time.Time }

// overAllowance returns the violation. If the disk is short of room, it first has the files removed, and lets other steps know.
func (r *run) overAllowance() error {
	r.overLimit = true
	free, _ := r.parent.freeSpace()
	if !free.covers(r.allowance()) {
		_ = r.Kill()
		select {
		case <-r.Exit:
		case <-r.parent.Life.Done():
		}
	}
	if free.isNone() {
		r.parent.lastFilling.Store(&filling{r.stepArrived, time.Now()})
	}
	return violationf("The code passed its limit of %d files and %d bytes, and was stopped.", maxScratchFiles, r.config.ScratchBytes)
}

// checkScratch bounds a scratch folder on the host, where the kernel limits only each file. It is a fault if the
// disk can't give the code its whole allowance, however little the code wants, so that the code has no say in it.
func (r *run) checkScratch() error {
	if r.scratch == "" {
		return nil
	}
	used, err := r.measureScratch()
	if err != nil {
		return err
	}
	if f := r.parent.lastFilling.Load(); f != nil && used.files > 1 && f.ended.After(r.began) && !f.stepArrived.Equal(r.stepArrived) {
		return diskFailure(errors.New("another episode filled it while this code ran"))
	}
	free, err := r.parent.freeSpace()
	if err == nil && !free.plus(used).covers(r.allowance()) {
		return r.awaitRoom()
	} else if err == nil && used.files > 1 {
		err = r.parent.tryDisk()
	}
	return diskFailure(err)
}

// awaitDisk keeps a program from starting on a disk that is short of room.
func (r *run) awaitDisk() error {
	if r.scratch == "" {
		return nil
	} else if free, err := r.parent.freeSpace(); err != nil || free.covers(r.allowance()) {
		return diskFailure(err)
	}
	return r.awaitRoom()
}

// blameDisk returns the disk's fault, if it has one, in place of what ended a program early.
func (r *run) blameDisk(ending error) error {
	if errors.Is(ending, errDisk) || r.overLimit {
		return ending
	} else if err := r.checkScratch(); errors.Is(err, errDisk) {
		return err
	}
	return ending
}

// awaitRoom finds out who is to blame for a disk that is short of room, and returns nil if that has passed harmlessly.
func (r *run) awaitRoom() error {
	r.share.ReleaseCore()
	defer r.suspend()() // or it could remove its files before they are counted
	for began := time.Now(); ; time.Sleep(checkInterval) {
		used, err := r.measureScratch()
		if err != nil {
			return err
		}
		if used = used.plus(r.deletedFiles()); !r.allowance().covers(used) {
			return r.overAllowance()
		}
		free, err := r.parent.freeSpace()
		if err != nil || free.plus(used).covers(r.allowance()) {
			return diskFailure(err)
		}
		writeMayHaveFailed := used.files > 1 && free.isNone()
		if writeMayHaveFailed || time.Since(began) > diskPatience {
			return diskFailure(fmt.Errorf("%w for the %d bytes and %d files that code may write", syscall.ENOSPC, r.config.ScratchBytes, maxScratchFiles))
		}
	}
}

func diskFailure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errDisk, err)
}

// measureScratch returns what the folder takes of the disk. The limit is on the files' lengths, which every disk agrees on.
func (r *run) measureScratch() (used space, err error) {
	var lengths int64
	err = filepath.WalkDir(r.scratch, func(_ string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP): // the code is changing it
			return nil
		case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENAMETOOLONG):
			return violationf("The code made a folder that can't be measured, and was stopped.")
		case err != nil:
			return diskFailure(err)
		}
		if info, err := entry.Info(); err == nil {
			if used.bytes += bytesOnDisk(info); !entry.IsDir() {
				lengths += info.Size()
			}
		}
		if used.files++; !r.allowance().covers(space{lengths, used.files}) {
			return r.overAllowance()
		}
		return nil
	})
	return used, err
}

func bytesOnDisk(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// deletedFiles returns what the process holds of files that have no name. One that is mapped counts as the largest.
func (r *run) deletedFiles() (held space) {
	isDeleted := func(text string) bool {
		return strings.Contains(text, filepath.Base(r.parent.folder)) && strings.HasSuffix(text, " (deleted)")
	}
	open, _ := filepath.Glob(r.clock.dir + "/fd/*") // the pattern is valid
	for _, link := range open {
		target, _ := os.Readlink(link)
		if info, err := os.Stat(link); err == nil && isDeleted(target) {
			held = held.plus(space{bytesOnDisk(info), 1})
		}
	}
	mapped, _ := os.ReadFile(r.clock.dir + "/maps") // there may be no /proc
	for line := range strings.SplitSeq(string(mapped), "\n") {
		if isDeleted(line) {
			held = held.plus(space{r.config.ScratchBytes, 1})
		}
	}
	return held
}

func (p *parent) freeSpace() (space, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(p.folder, &disk)
	free := space{int64(disk.Bavail) * int64(disk.Bsize), int64(disk.Ffree)} //nolint:unconvert // the types differ by system
	if disk.Blocks == 0 {                                                    // it has no fixed size
		free.bytes = math.MaxInt64 / 2
	}
	if disk.Files == 0 {
		free.files = math.MaxInt32
	}
	return free, err
}

// tryDisk finds what the free space doesn't show, such as a quota or a disk that has turned read-only.
func (p *parent) tryDisk() error {
	f, err := os.CreateTemp(p.folder, "probe")
	if err != nil {
		return err
	}
	_, err = f.WriteString("x")
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}
