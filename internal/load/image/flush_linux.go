package image

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush writes dir's file system to disk, so that a power cut can't leave an image in the cache with empty files.
func flush(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}
