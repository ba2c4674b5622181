package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// printable keeps what a server put in an error from steering the terminal.
func printable(err error) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	} else if err != nil {
		return errors.New(terminal.Text(err.Error()))
	}
	return nil
}

func printJSON(w io.Writer, value any) error {
	data, err := jsonx.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(w, terminal.JSON(data))
	}
	return err
}

func logs(stderr io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(stderr, nil)) }

func warnings(stderr io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}
