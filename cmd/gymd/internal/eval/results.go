package eval

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/cmdline/version"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

const (
	formatName    = "gymd-eval"
	formatVersion = 1
)

// A header is the first line of a results file.
type header struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	Gymd     string          `json:"gymd"`
	Settings json.RawMessage `json:"settings"`
}

var errNotResults = errors.New("it is not a results file of gymd eval")

// A resultsFile only grows, by whole lines. A line without its line break was never written.
type resultsFile struct {
	file *os.File
	*tally
}

// openResults makes the file, which is temporary if path is empty, or reads one that has the same settings. It leaves any other as it is.
func openResults(path string, settings Settings) (_ *resultsFile, err error) {
	r := &resultsFile{tally: newTally(settings)}
	if path != "" {
		r.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	} else if r.file, err = os.CreateTemp("", "gymd-eval-*.jsonl"); err != nil {
		err = fmt.Errorf("name a results file with --out: %w", err)
	}
	if err != nil {
		return nil, err
	}
	if err := r.resume(settings); err != nil {
		return nil, fmt.Errorf("%s: %w", r.file.Name(), errors.Join(err, r.file.Close()))
	}
	return r, nil
}

// hasHeader reports whether a regular file has a whole first line, so that opening it compares its settings and writes none.
func hasHeader(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = bufio.NewReader(io.LimitReader(file, 1<<20)).ReadBytes('\n')
	return err == nil
}

func (r *resultsFile) resume(settings Settings) error {
	if info, err := r.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errors.New("the results must go to a regular file"))
	}
	if err := syscall.Flock(int(r.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another run is writing it")
	} // some network file systems have no locks; a sample that is scored twice is then refused when it is read
	encoded, err := jsonx.Marshal(settings)
	if err != nil {
		return err
	}
	whole, err := r.read(r.file, encoded)
	if err == nil {
		err = r.file.Truncate(whole)
	}
	if err == nil && whole == 0 {
		err = r.writeLine(header{formatName, formatVersion, version.String(), encoded})
	}
	return err
}

// read counts a file's records, and returns the length of its whole lines.
func (t *tally) read(file io.Reader, settings []byte) (whole int64, err error) {
	lines := bufio.NewReader(file)
	const opening = `{"format":"` + formatName + `"`
	if start, _ := lines.Peek(len(opening)); !strings.HasPrefix(opening, string(start)) { // ReadBytes has the error
		return 0, errNotResults
	}
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF):
			return whole, nil
		case err == nil && number == 1:
			err = checkHeader(line, settings)
		case err == nil:
			var r record
			if err = jsonx.Unmarshal(line, &r); err == nil {
				err = t.add(r)
			}
			if err != nil {
				err = fmt.Errorf("line %d is damaged: %w", number, err)
			}
		}
		if err != nil {
			return 0, err
		}
		whole += int64(len(line))
	}
}

func checkHeader(line, settings []byte) error {
	var h header
	var then, now map[string]json.RawMessage
	switch {
	case jsonx.Unmarshal(line, &h) != nil:
		return errNotResults
	case h.Version != formatVersion:
		return fmt.Errorf("it has format version %d, and this gymd reads version %d", h.Version, formatVersion)
	case jsonx.Unmarshal(h.Settings, &then) != nil || jsonx.Unmarshal(settings, &now) != nil:
		return errNotResults
	}
	all := maps.Clone(now)
	maps.Copy(all, then)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !bytes.Equal(then[name], now[name]) {
			differences = append(differences, fmt.Sprintf("%s was %.80s and is %.80s", name, cmp.Or(string(then[name]), "unset"), cmp.Or(string(now[name]), "unset")))
		}
	}
	if !bytes.Equal(then["tasks_digest"], now["tasks_digest"]) {
		differences = append(differences, "the tasks are other ones, or the task flags read them differently")
	}
	if differences != nil {
		return fmt.Errorf("it was made with other settings, so use those or another file: %s", terminal.Line(strings.Join(differences, "; ")))
	}
	return nil
}

func (r *resultsFile) append(rec record) error {
	if err := r.writeLine(rec); err != nil {
		return err
	}
	return r.add(rec)
}

func (r *resultsFile) writeLine(value any) error {
	line, err := jsonx.Marshal(value)
	if err == nil {
		_, err = r.file.Write(append(line, '\n'))
	}
	return err
}

func (r *resultsFile) close() error { return errors.Join(r.file.Sync(), r.file.Close()) }
