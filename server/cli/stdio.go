package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

func serveStdio(ctx context.Context, config server.Config, kinds []*envcore.Kind, in io.Reader, out io.Writer) error {
	if len(kinds) > 1 {
		return errors.New("--stdio serves one environment")
	}
	config.Mode = envcore.Production
	s, err := server.New(config, kinds...)
	if err != nil {
		return err
	}
	if out == os.Stdout {
		if out, err = takeStdout(); err != nil {
			return fmt.Errorf("--stdio: %w", err)
		}
	}
	_, _ = fmt.Fprintf(os.Stderr, "serving %s in %s mode on stdin and stdout\n", kinds[0].Name(), config.Mode)
	return errors.Join(s.ServeStdio(ctx, in, out), s.Close())
}

// takeStdout keeps standard output for the protocol. Whatever an environment or a
// child process prints goes to standard error from now on.
func takeStdout() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "stdout"), unix.Dup2(unix.Stderr, unix.Stdout)
}
