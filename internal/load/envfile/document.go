package envfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A place is a line of a file. Its errors begin with FILE:LINE.
type place struct {
	doc  *document
	line int
}

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.doc.path, p.line, fmt.Errorf(format, args...))
}

// failf notes a problem, for [document.err] to return.
func (p place) failf(format string, args ...any) {
	found := problem{p, fmt.Sprintf(format, args...)}
	if len(p.doc.problems) < maxProblems && !slices.Contains(p.doc.problems, found) {
		p.doc.problems = append(p.doc.problems, found)
	}
}

// A document collects the problems of one file, so that one run shows them all.
type document struct {
	path     string
	values   int
	problems []problem
}

type problem struct {
	place
	cause string
}

func (d *document) err() error {
	slices.SortStableFunc(d.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range d.problems {
		errs = append(errs, p.errorf("%s", p.cause))
	}
	return errors.Join(errs...)
}

// root returns the file's only YAML document.
func (d *document) root(data []byte) (value, error) {
	if isJSON(d.path) {
		return d.jsonRoot(data)
	}
	var first *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && first == nil:
			return value{}, place{d, 1}.errorf("the file is empty")
		case errors.Is(err, io.EOF):
			return d.rootAt(first), nil
		case err != nil:
			return value{}, d.syntaxError(data, err)
		case next.Content[0].ShortTag() == "!!null":
		case first != nil:
			return value{}, place{d, next.Line}.errorf("a second document starts here: a file has one environment")
		default:
			first = next.Content[0]
		}
	}
}

func (d *document) rootAt(node *yaml.Node) value {
	return value{place: place{doc: d}}.child("the file", node.Line, node)
}
