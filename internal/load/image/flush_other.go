//go:build !linux

package image

import "syscall"

func flush(string) error { return syscall.Sync() }
