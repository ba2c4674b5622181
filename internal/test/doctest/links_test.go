package doctest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)|\b(?:src|href|srcset)="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// checkLinks checks the relative links of the page at path.
func checkLinks(path string, p page) error {
	var errs []error
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
		target := match[1] + match[2]
		if strings.Contains(target, ":") {
			continue
		}
		file, anchor, _ := strings.Cut(target, "#")
		if file == "" {
			file = filepath.Base(path)
		}
		if err := checkTarget(filepath.Join(filepath.Dir(path), file), anchor); err != nil {
			errs = append(errs, fmt.Errorf("link to %s: %w", target, err))
		}
	}
	return errors.Join(errs...)
}

func checkTarget(path, anchor string) error {
	if anchor == "" {
		_, err := os.Stat(path)
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	p, err := parsePage(string(text))
	if err == nil && !slices.ContainsFunc(heading.FindAllStringSubmatch(p.prose, -1), func(h []string) bool { return anchorOf(h[1]) == anchor }) {
		return errors.New("no such heading")
	}
	return err
}

// anchorOf follows GitHub's rule.
func anchorOf(title string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}
