package doctest

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
)

var (
	gymdCommand = regexp.MustCompile(`(?m)(?:^|[\s(/])gymd ([^|;&#)\n]*)`)
	quoted      = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	commandWord = regexp.MustCompile(`^[a-z]+$`)
	flagWord    = regexp.MustCompile(`^--?[a-z][a-z-]*`)
)

// checkFlags looks up in gymd's help the commands that a page shows and doesn't run.
func checkFlags(gymd string, p page) error {
	var shown []string
	for _, span := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		shown = append(shown, strings.ReplaceAll(span[1], "\n", " "))
	}
	for _, b := range p.blocks {
		if b.skip != "" && (b.lang == "sh" || b.lang == "console") {
			shown = append(shown, strings.ReplaceAll(shellComment.ReplaceAllString(b.text, ""), "\\\n", " "))
		}
	}
	var errs []error
	for _, command := range gymdCommand.FindAllStringSubmatch(quoted.ReplaceAllString(strings.Join(shown, "\n"), "_"), -1) {
		if err := lookUp(gymd, nil, strings.Fields(command[1])); err != nil {
			errs = append(errs, fmt.Errorf("gymd %s: %w", command[1], err))
		}
	}
	return errors.Join(errs...)
}

// helps has the help of each command that has been looked up.
var helps sync.Map

func helpOf(gymd string, command []string) (string, error) {
	ask, _ := helps.LoadOrStore(strings.Join(command, " "), sync.OnceValues(exec.Command(gymd, append([]string{"help"}, command...)...).Output))
	out, err := ask.(func() ([]byte, error))()
	return string(out), err
}

// lookUp checks the words that follow a command that exists.
func lookUp(gymd string, command, words []string) error {
	if len(words) == 0 || (command == nil && !commandWord.MatchString(words[0])) {
		return nil // such as an image called gymd
	}
	help, err := helpOf(gymd, command)
	if err != nil {
		return err
	}
	if strings.Contains(help, "\nAvailable Commands:") && commandWord.MatchString(words[0]) {
		if !strings.Contains(help, "\n  "+words[0]+" ") {
			return errors.New("no such command")
		}
		return lookUp(gymd, append(command, words[0]), words[1:])
	}
	_, flags, _ := strings.Cut(help, "\nFlags:")
	for _, word := range words {
		if word == "--" {
			break
		}
		if flag := flagWord.FindString(word); flag != "" && !regexp.MustCompile(`(?m)^ +(-\w, )?`+flag+`[ ,]`).MatchString(flags) {
			return fmt.Errorf("no flag %s", flag)
		}
	}
	return nil
}
