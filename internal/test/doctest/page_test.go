package doctest

import (
	"fmt"
	"regexp"
	"strings"
)

// A page is a Markdown file, parted into its fenced blocks and the rest.
type page struct {
	blocks []block
	prose  string
}

type block struct {
	line       int
	lang, text string
	hidden     bool   // it is in a comment
	skip, file string // from its mark
}

var (
	fenceLine = regexp.MustCompile("^(\\s*)(```+|~~~+)\\s*(\\S*)")
	markLine  = regexp.MustCompile(`^\s*<!-- test: (?:skip (\S.*)|file ([\w.-]+)) -->\s*$`)
	anyMark   = regexp.MustCompile(`^\s*<!--\s*test\b`)
)

func parsePage(text string) (p page, err error) {
	lines, hidden := strings.Split(text, "\n"), false
	for i := 0; i < len(lines); i++ {
		b := block{hidden: hidden}
		if anyMark.MatchString(lines[i]) {
			mark := markLine.FindStringSubmatch(lines[i])
			if i++; mark == nil || i == len(lines) || !fenceLine.MatchString(lines[i]) {
				return p, fmt.Errorf("line %d: a mark says skip REASON or file NAME, right above a block", i)
			}
			b.skip, b.file = mark[1], mark[2]
		}
		fence := fenceLine.FindStringSubmatch(lines[i])
		if fence == nil {
			if line := strings.TrimSpace(lines[i]); line == "<!--" || line == "-->" {
				hidden = line == "<!--"
			}
			p.prose += lines[i] + "\n"
			continue
		}
		b.line, b.lang = i+1, fence[3]
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != fence[2]; i++ {
			b.text += strings.TrimPrefix(lines[i], fence[1]) + "\n"
		}
		if i == len(lines) {
			return p, fmt.Errorf("line %d: the block never ends", b.line)
		}
		p.blocks = append(p.blocks, b)
	}
	return p, nil
}
