package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/load/harbor"
	"github.com/gymd-dev/gymd/internal/load/image"
	"github.com/gymd-dev/gymd/internal/load/taskfile"
)

type prepareOptions struct {
	cmd                       *cobra.Command
	tasks                     []string
	image, builder            string
	jobs                      int
	refresh, skipBad, verbose bool
	cache                     image.Cache
}

func prepareCommand() *cobra.Command {
	o := &prepareOptions{}
	o.cmd = &cobra.Command{
		Use:   "prepare",
		Short: "Build, pull and unpack the images of terminal tasks",
		Long: `Build, pull and unpack the images of terminal tasks, ahead of training.

Each task's Dockerfile goes to buildah, podman or docker, and each docker_image is pulled.
The roots are kept in the folder GYMD_CACHE, by default ~/.cache/gymd, where serve finds
them with no builder and no network. What is there already is not made again.`,
		Example: "  gymd prepare --tasks ./harbor-tasks\n  gymd prepare --image python:3.13-slim",
		Args:    cobra.NoArgs,
		RunE:    interruptible(o.run),
	}
	flags := o.cmd.Flags()
	flags.StringArrayVar(&o.tasks, "tasks", nil, "`folder` of tasks in Harbor's format, or one task, as given to serve; may be repeated")
	flags.StringVar(&o.image, "image", "", "prepare this one root for all tasks: a registry's reference, or the `path` of an OCI layout or archive")
	flags.StringVar(&o.builder, "builder", "", "`program` that builds Dockerfiles (default: the first installed of "+strings.Join(image.Builders, ", ")+")")
	flags.IntVar(&o.jobs, "jobs", 1, "how many tasks to prepare at once")
	flags.BoolVar(&o.refresh, "refresh", false, "pull each tag and build each Dockerfile again")
	flags.BoolVar(&o.skipBad, "skip-bad-tasks", false, "succeed if some tasks can't be read or built, and report each of those")
	flags.BoolVar(&o.verbose, "verbose", false, "show all that the builder prints, and not only the end of a failed build")
	o.cmd.MarkFlagsOneRequired("tasks", "image")
	return o.cmd
}

func (o *prepareOptions) run(ctx context.Context, _ []string) error {
	if o.builder != "" && !slices.Contains(image.Builders, o.builder) {
		return fmt.Errorf("--builder must be one of %s", strings.Join(image.Builders, ", "))
	}
	if o.jobs < 1 {
		return errors.New("--jobs must be at least 1")
	}
	if o.refresh {
		o.cache.Since = time.Now()
	}
	if o.jobs == 1 { // several bars can't share a line
		o.cache.Progress = o.cmd.ErrOrStderr()
	}
	var tasks []*harbor.Task
	logger := logs(o.cmd, slog.LevelInfo)
	for _, arg := range o.tasks {
		found, err := harbor.Load(taskfile.ParseFile(arg).Path, harbor.Options{RootsOnly: true, SkipBad: o.skipBad, Logger: logger})
		if err != nil {
			return err
		}
		tasks = append(tasks, found...)
	}
	if !o.cmd.Flags().Changed("image") {
		return o.prepareAll(ctx, tasks)
	}
	root, err := o.cache.Open(ctx, o.image)
	if err == nil {
		_, err = fmt.Fprintf(o.cmd.OutOrStdout(), "%s is ready in %s\n", o.image, root.Dir)
	}
	return err
}

// prepareAll goes on past a task that fails, unless all would.
func (o *prepareOptions) prepareAll(ctx context.Context, tasks []*harbor.Task) error {
	var mu sync.Mutex
	var done, ready int
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.jobs)
	for _, task := range tasks {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			err := o.prepare(ctx, task)
			if ctx.Err() != nil || errors.Is(err, image.ErrNoBuilder) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			outcome := "ready"
			if done++; err == nil {
				ready++
			} else {
				outcome = "failed: " + terminal.Text(err.Error())
			}
			_, err = fmt.Fprintf(o.cmd.OutOrStdout(), "[%d/%d] %s: %s\n", done, len(tasks), terminal.Line(task.Name), outcome)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if ready == 0 || (ready < len(tasks) && !o.skipBad) {
		return fmt.Errorf("%d of %d tasks could not be prepared", len(tasks)-ready, len(tasks))
	}
	_, err := fmt.Fprintf(o.cmd.OutOrStdout(), "%d of %d tasks are ready\n", ready, len(tasks))
	return err
}

func (o *prepareOptions) prepare(ctx context.Context, task *harbor.Task) error {
	if task.BuildDir == "" {
		_, err := task.Root(ctx, o.cache)
		return err
	}
	var tail lastLines
	var output io.Writer = &tail
	if o.verbose {
		output = o.cmd.ErrOrStderr()
	}
	_, err := o.cache.Build(ctx, task.BuildDir, image.BuildOptions{Builder: o.builder, Timeout: task.BuildTimeout, Output: output})
	if err != nil {
		return fmt.Errorf("%w%s", err, &tail)
	}
	return nil
}

// lastLines keeps the end of what is written to it.
type lastLines struct{ text []byte }

func (l *lastLines) Write(p []byte) (int, error) {
	const size = 2048
	if l.text = append(l.text, p...); len(l.text) > size {
		l.text = l.text[len(l.text)-size:]
		l.text = l.text[bytes.IndexByte(l.text[:size/2], '\n')+1:]
	}
	return len(p), nil
}

// String starts each line with a line break and an indent.
func (l *lastLines) String() string {
	var indented strings.Builder
	for line := range strings.Lines(string(l.text)) {
		indented.WriteString("\n    " + strings.TrimRight(line, "\r\n"))
	}
	return indented.String()
}
