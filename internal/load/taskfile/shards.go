package taskfile

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// dataFile also matches formats that are refused by name, so that no data is passed over.
	dataFile = regexp.MustCompile(`(?i)\.(parquet|pq|jsonl?|ndjson|csv|tsv|arrow)(\.(gz|zst|xz))?$`)

	// metadataFiles are what the datasets library saves beside the data.
	metadataFiles = []string{"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}

	// numberedShard is as in train-00000-of-00002.parquet.
	numberedShard = regexp.MustCompile(`^([\w-]{1,64}?)-\d{5}-of-(\d{5})`)

	// splitWords name a split in a file's or a folder's name, much as on the Hugging Face Hub.
	splitWords = map[string]string{
		"train": defaultSplit, "training": defaultSplit,
		"test": "test", "testing": "test", "eval": "test", "evaluation": "test",
		"validation": "validation", "valid": "validation", "val": "validation", "dev": "dev",
	}
)

const globCharacters = "*?["

// shards returns the files that source stands for: itself, those in a folder, or those that match a glob.
func shards(source File, opts Options) ([]File, error) {
	root, matches := source.Path, []string{source.Path}
	switch info, err := os.Stat(source.Path); {
	case err == nil && !info.IsDir():
		name := numberedShard.FindString(filepath.Base(source.Path))
		if split, _ := splitInName(name); split != "" && split != defaultSplit && source.Split+opts.SplitColumn == "" {
			opts.Logger.Warn("a shard of another split goes to the split train; name its split "+opts.howToNameSplit(), "file", source.Path)
		}
		return []File{source}, nil
	case err == nil:
	case !strings.ContainsAny(source.Path, globCharacters):
		return []File{source}, nil // reading it gives the error
	case strings.Contains(source.Path, "**"):
		return nil, fmt.Errorf("%s: a glob can't have **: give the folder, or a * for each level", source.Path)
	default:
		root = filepath.Dir(source.Path[:strings.IndexAny(source.Path, globCharacters)] + "x")
		if matches, err = filepath.Glob(source.Path); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Path, err)
		}
	}
	files, err := dataFiles(root, matches, opts.Logger)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, fmt.Errorf("%s: found no file whose name ends in .parquet, .jsonl, .json, .csv or .tsv", source.Path)
	}
	if source.Split != "" || opts.SplitColumn == "" {
		if files, err = assignSplits(source, root, files, opts); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Path, err)
		}
	}
	warnOfGapsAndCopies(files, root == source.Path, opts.Logger)
	return files, nil
}

// dataFiles goes through folders and links, in the order of the names. A snapshot of the Hub is all links.
func dataFiles(root string, paths []string, log *slog.Logger) (found []File, err error) {
	for len(paths) > 0 {
		path := paths[0]
		paths = paths[1:]
		below, _ := filepath.Rel(root, path) // both are absolute, or neither
		name := filepath.Base(path)
		if below != "." && (strings.Contains("/"+below, "/.") || name[0] == '_') {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			entries, err := os.ReadDir(path)
			if err != nil {
				return nil, err
			}
			var inside []string
			for _, entry := range entries {
				inside = append(inside, filepath.Join(path, entry.Name()))
			}
			paths = append(inside, paths...)
		case dataFile.MatchString(name) && !slices.Contains(metadataFiles, name):
			found = append(found, File{Path: path})
		default:
			log.Info("skipped a file that is not named as data", "file", path)
		}
	}
	return found, nil
}

func splitInName(name string) (split string, err error) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(c rune) bool { return !unicode.IsLetter(c) }) {
		named := splitWords[word]
		if named != "" && split != "" && named != split {
			return split, fmt.Errorf("%s could be of the split %s or %s", name, split, named)
		}
		split = cmp.Or(split, named)
	}
	return split, nil
}

// splitInPath looks at the file's name, and then at its folders up to root. Root counts only by its whole name.
func splitInPath(root, path string) (split string, err error) {
	below, _ := filepath.Rel(root, path)
	for _, name := range slices.Backward(strings.Split(below, string(filepath.Separator))) {
		if split, err = splitInName(name); split != "" {
			return split, err
		}
	}
	return splitWords[strings.ToLower(filepath.Base(root))], nil
}

// assignSplits gives each file the split that its path names. If source has a split, it takes only that one's files.
func assignSplits(source File, root string, files []File, opts Options) (_ []File, err error) {
	splits := map[string]bool{}
	for i := range files {
		if files[i].Split, err = splitInPath(root, files[i].Path); err != nil {
			return nil, fmt.Errorf("%w: give each split's files %s", err, opts.howToNameSplit())
		}
		splits[files[i].Split] = true
	}
	if len(splits) > 1 {
		delete(splits, "")
		for i, file := range files {
			if file.Split != "" {
				continue
			}
			shard := numberedShard.FindStringSubmatch(filepath.Base(file.Path))
			if shard == nil {
				return nil, fmt.Errorf("other files name their split, and %s doesn't: give a glob that leaves it out, or each split's files %s", file.Path, opts.howToNameSplit())
			}
			files[i].Split, splits[shard[1]] = shard[1], true
		}
	}
	wanted := cmp.Or(splitWords[source.Split], source.Split)
	switch {
	case source.Split == "":
		return files, nil
	case len(splits) > 1 && !splits[wanted]:
		return nil, fmt.Errorf("the files are of the splits %q, and none is of %s: give a glob of the ones you want", slices.Sorted(maps.Keys(splits)), source.Split)
	case wanted == defaultSplit && len(splits) == 1 && !splits[wanted] && !splits[""]:
		opts.Logger.Warn("the files of another split go to the split train", "files", source.Path, "split", files[0].Split)
	}
	var taken []File
	for _, file := range files {
		if len(splits) == 1 || file.Split == wanted {
			taken = append(taken, File{Path: file.Path, Split: source.Split})
		} else {
			opts.Logger.Info("skipped a file of another split", "file", file.Path, "split", file.Split)
		}
	}
	return taken, nil
}

// warnOfGapsAndCopies notices a download that is not whole, and a folder with several subsets or formats of a data set.
func warnOfGapsAndCopies(files []File, folder bool, log *slog.Logger) {
	type series struct{ folder, name, total string }
	counts, stems, warned := map[series]int{}, map[string]string{}, false
	for _, file := range files {
		name := filepath.Base(file.Path)
		if shard := numberedShard.FindStringSubmatch(name); shard != nil {
			counts[series{filepath.Dir(file.Path), shard[1], shard[2]}]++
		}
		stem := file.Split + "/" + dataFile.ReplaceAllString(name, "")
		if other := stems[stem]; other != "" && folder && !warned {
			warned = true
			log.Warn("files of one name are joined, and may hold the same tasks; give a folder or a glob of the ones you want", "file", file.Path, "other", other)
		}
		stems[stem] = file.Path
	}
	for s, count := range counts {
		if total, _ := strconv.Atoi(s.total); count < total {
			log.Warn("some shards are missing", "files", filepath.Join(s.folder, s.name+"-*"), "found", count, "of", total)
		}
	}
}
