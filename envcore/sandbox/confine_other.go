//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
	"syscall"
)

func confine(Tier, bool, *syscall.SysProcAttr, map[string]any) error {
	return errors.New("it needs Linux on amd64 or arm64")
}

func newOutputFile() (*os.File, error) {
	f, err := os.CreateTemp("", "gymd-output-")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}
