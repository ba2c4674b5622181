package taskfile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/pflag"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/driver"
)

// A FolderDriver is the driver of an environment whose tasks are folders, which it reads itself.
type FolderDriver interface {
	// RegisterFlags adds the environment's own flags. The loader is called once they are parsed.
	RegisterFlags(*pflag.FlagSet) FolderLoader
}

// A FolderLoader returns the environment with the tasks of some folders, or with its own if there are none.
type FolderLoader func(context.Context, Folders) (*envcore.Kind, error)

// Folders are what a command tells a [FolderLoader].
type Folders struct {
	Sources   []File // each has a split, and those of the default split come first
	SkipBad   bool
	Unguarded bool // see [Flags.Unguarded]
	Logger    *slog.Logger
}

// TakesFolders reports whether a kind has a [FolderDriver].
func TakesFolders(kind *envcore.Kind) bool {
	_, ok := driver.Reveal(kind).Driver.(FolderDriver)
	return ok
}

// A folderKind is an environment with a [FolderDriver], and its flags.
type folderKind struct {
	kind  *envcore.Kind
	flags pflag.FlagSet
	load  FolderLoader
}

func (o *Flags) registerFolderKind(flags *pflag.FlagSet, kinds []*envcore.Kind) {
	if i := slices.IndexFunc(kinds, TakesFolders); i >= 0 {
		f := &folderKind{kind: kinds[i]}
		f.load = driver.Reveal(f.kind).Driver.(FolderDriver).RegisterFlags(&f.flags)
		flags.AddFlagSet(&f.flags)
		o.folders = f
	}
}

// indexIn returns the environment's index among kinds, or -1. If it is not there, its flags are refused.
func (f *folderKind) indexIn(kinds []*envcore.Kind) (index int, err error) {
	if f == nil {
		return -1, nil
	}
	if index = slices.Index(kinds, f.kind); index < 0 {
		f.flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s is for the environment %s, which is not named", flag.Name, f.kind.Name())
			}
		})
	}
	return index, err
}

func (o *Flags) loadFolders(ctx context.Context, sources []File, reading Options) (*envcore.Kind, error) {
	if reading.describesRows() {
		return nil, errors.New("the tasks of " + o.folders.kind.Name() + " are folders, so the flags for columns, prompts, answers and encodings don't apply")
	}
	var first, rest []File
	for _, source := range sources {
		if source.Split == "" || source.Split == defaultSplit {
			first = append(first, File{Path: source.Path, Split: defaultSplit})
		} else {
			rest = append(rest, source)
		}
	}
	return o.folders.load(ctx, Folders{Sources: append(first, rest...), SkipBad: reading.SkipBad, Unguarded: o.Unguarded, Logger: reading.Logger})
}
