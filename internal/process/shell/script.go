package shell

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// The first process of a session is a shell that starts the working shell whenever it reads "start ID". The working
// shell reads one command from each line. Both report on stdout, in records that end in a zero byte:
//
//	done ID CODE PID FOLDER   a command has returned; the next record is a script that brings back the shell's state
//	exit ID CODE              the shell that "start ID" started has ended
//
// Commands get stderr as their stdout. The policy can forge a record, and so mislead only itself.
// The scripts are passed in variables, so that "ps" doesn't show them and "pkill -f" doesn't match them.
const (
	initScript = `exec 3>&2 2>/dev/null; unset __gymd_init; ` +
		`while read -r word id; do [ "$word" = start ] || continue; ` +
		`(exec "$0" -c 'eval "$__gymd_shell"' 2>&3 3>&-); printf '\000exit %s %s\000' "$id" "$?"; done`

	// It is one line, so that errors give the command's own line numbers.
	// The report is in the loop's condition, where "continue" can't skip it.
	shellScript = `__gymd_nl=$__gymd_newline; unset __gymd_shell __gymd_newline BASH_EXECUTION_STRING; SETUP; ` +
		`trap ON_EXIT EXIT; ` +
		`while { __gymd_code=$?; set +exv; [ -z "${__gymd_id-}" ] || { REPORT; }; } 2>/dev/null; IFS= command read -r __gymd_line; ` +
		`do eval "$__gymd_line"; EVAL "$__gymd_command" </dev/null >&2 2>&1; done`

	// A command that exits has stdout elsewhere.
	exitScript = `{ set +exv; __gymd_id=; REPORT; } 2>/dev/null >/proc/1/fd/1`

	reportScript = `command printf '\000done %s %s %s ' "${__gymd_id:-0}" "${__gymd_code:-0}" "$$"; command pwd; command printf '\000'; ` +
		`unset __gymd_id __gymd_code __gymd_line __gymd_command; STATE; command printf '` + stateEnd + `\000'`

	stateEnd = "#end"

	maxStateBytes = 1 << 20
)

// command returns the last of bubblewrap's arguments. Variables whose names no shell can set are set here.
func command(shell string, env []string) (args []string) {
	// A syntax error ends a POSIX shell unless it is under "command".
	dialect := strings.NewReplacer("SETUP", ":", "EVAL", "command eval", "STATE", `set; export -p; command printf 'umask '; umask`)
	if path.Base(shell) == "bash" {
		dialect = strings.NewReplacer("SETUP", "shopt -s expand_aliases", "EVAL", "eval", "STATE",
			`command printf 'shopt -s %s\nset -o %s\n' "${BASHOPTS//:/ }" "${SHELLOPTS//:/ -o }"; declare -p; declare -f; alias -p; umask -p`)
	}
	expand := func(script string) string { return dialect.Replace(strings.ReplaceAll(script, "REPORT", reportScript)) }
	script := strings.Replace(expand(shellScript), "ON_EXIT", quote(expand(exitScript)), 1)
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); !identifier.MatchString(name) {
			args = append(args, "--setenv", name, value)
		}
	}
	return append(args, "--setenv", "__gymd_init", initScript, "--setenv", "__gymd_shell", script,
		"--setenv", "__gymd_newline", "\n", "--", shell, "-c", `eval "$__gymd_init"`)
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	// bashOwn matches the variables that bash or these scripts keep for themselves. Bash prints each of them on one line.
	bashOwn = regexp.MustCompile(`(?m)^declare -\S+ (BASH(OPTS|PID|_(ARG[CV]0?|ALIASES|CMDS|COMMAND|LINENO|SOURCE|SUBSHELL|VERSINFO))|` +
		`SHELLOPTS|E?UID|PPID|S?RANDOM|LINENO|FUNCNAME|GROUPS|DIRSTACK|PIPESTATUS|PWD|__gymd_\w+)(=.*[")])?\n`)

	quoter = strings.NewReplacer(`'`, `'\''`)
)

func quote(text string) string { return "'" + quoter.Replace(text) + "'" }

// commandLine returns what the working shell reads for a command.
func commandLine(id int, command string) string {
	return fmt.Sprintf("__gymd_id=%d __gymd_command=%s\n", id, strings.ReplaceAll(quote(command), "\n", `'"$__gymd_nl"'`))
}

// A state is what a new shell takes over from an earlier one.
type state struct {
	dir    string
	script string
	stale  bool // the script is an earlier one, as the latest was too large
}

func initialState(dir string, env []string) state {
	var script strings.Builder
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); identifier.MatchString(name) {
			fmt.Fprintf(&script, "command export %s=%s\n", name, quote(value))
		}
	}
	return state{dir: dir, script: script.String()}
}

// restore returns a command that puts a new shell into the state. If the folder has gone, the shell stays in /.
func (s state) restore() string {
	return "{ cd " + quote(s.dir) + "; unset OLDPWD; command eval " + quote(bashOwn.ReplaceAllString(s.script, "")) + "; } >/dev/null 2>&1"
}

// An outcome is a number that gymd gave, with an exit code.
type outcome struct{ id, code int }

// reports has the latest of what a session's shells have reported.
type reports struct {
	done, exit outcome
	state      state
	pid        int // of the working shell

	record  []byte   // so far
	pending *outcome // of a "done" whose state has yet to come
	dir     string   // likewise
}

// add reports whether an outcome is new.
func (r *reports) add(p []byte) (news bool) {
	for {
		part, rest, complete := bytes.Cut(p, []byte{0})
		if r.record = append(r.record, part[:min(len(part), maxStateBytes-len(r.record))]...); !complete {
			return news
		}
		news = r.take(string(r.record)) || news
		r.record, p = nil, rest
	}
}

func (r *reports) take(record string) (news bool) {
	if done := r.pending; done != nil {
		r.pending = nil
		if len(record) == maxStateBytes {
			r.state.dir, r.state.stale = r.dir, true
		} else if strings.HasSuffix(record, stateEnd) {
			r.state = state{dir: r.dir, script: record}
		} else {
			return false // the shell was killed as it wrote
		}
		if done.id != 0 { // which is from a shell on its way out
			r.done = *done
		}
		return true
	}
	fields := append(strings.SplitN(record, " ", 5), "", "", "", "")
	id, idErr := strconv.Atoi(fields[1])
	code, codeErr := strconv.ParseUint(fields[2], 10, 8)
	switch {
	case idErr != nil || codeErr != nil:
	case fields[0] == "done":
		r.pending, r.dir = &outcome{id, int(code)}, strings.TrimSuffix(fields[4], "\n")
		r.pid, _ = strconv.Atoi(fields[3]) // no process has the id 0
	case fields[0] == "exit":
		r.exit = outcome{id, int(code)}
		return true
	}
	return false
}
