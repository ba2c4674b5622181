package envfile

import (
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/envcore/mount"
)

// minSecretLen keeps a value such as 1 from being blanked out of every message.
const minSecretLen = 4

var (
	reference    = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// variables fills in ${NAME}, and remembers the values so that messages can do without them.
type variables struct {
	lookup func(name string) (string, bool)
	used   map[string]string // from each value to its reference
	filled []string          // the values since it was last emptied

	hostForms       bool // references may have the forms of MCP hosts
	workspaceFolder string
}

// fromHost reads what MCP hosts allow between ${ and }. It returns a variable's name, and the text to use if that is
// unset or empty. The name is empty if the text is all there is. What a host would ask its user for is a variable too.
func (vars *variables) fromHost(inner string) (name string, fallback *string) {
	name, text, hasDefault := strings.Cut(inner, ":-")
	if id, ok := strings.CutPrefix(name, "input:"); ok {
		return strings.ToUpper(strings.ReplaceAll(asLabel(id), "-", "_")), nil
	}
	switch name = strings.TrimPrefix(name, "env:"); {
	case name == "workspaceFolder":
		return "", &vars.workspaceFolder
	case name == "userHome":
		return "HOME", nil
	case hasDefault:
		return name, &text
	}
	return name, nil
}

// expand returns the text of v with each ${NAME} filled in, and $${ as ${.
// It leaves ${EPISODE_DIR} as it is if perEpisode, and otherwise refuses it.
func (vars *variables) expand(v value, perEpisode bool) string {
	text, _ := v.rawText()
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		name, closed := strings.CutSuffix(ref[len("${"):], "}")
		var fallback *string
		if vars.hostForms {
			name, fallback = vars.fromHost(name)
		}
		filling, set := vars.lookup(name)
		switch {
		case strings.HasPrefix(ref, "$$"):
			return ref[1:]
		case ref == mount.EpisodeDir && perEpisode:
			return ref
		case ref == mount.EpisodeDir:
			v.failf("%s works only in a server's command and env", ref)
			return ref
		case closed && fallback != nil && filling == "":
			return *fallback
		case !closed || !variableName.MatchString(name):
			v.failf("%s has a ${ that is not a ${NAME}: there are no defaults, and $${ is a plain ${", v.name)
			return ref
		}
		if !set {
			v.failf("the variable %s is not set", name)
			return ref
		} else if filling == "" {
			v.failf("the variable %s is empty", name)
			return ref
		}
		if len(filling) >= minSecretLen {
			vars.used[filling] = ref
		}
		vars.filled = append(vars.filled, filling)
		return filling
	})
}

// expandEnv is expand for each variable of a child process.
func (vars *variables) expandEnv(v value, perEpisode bool) map[string]string {
	env := map[string]string{}
	for _, member := range v.members() {
		if strings.ContainsAny(member.name, "=\x00") {
			member.failf("a variable's name can't have = in it: write NAME: value")
		}
		env[member.name] = vars.expand(member, perEpisode)
	}
	return env
}

// secretsIn returns the values, and the forms in which an error may quote them. It leaves out
// paths that exist, such as ${HOME}, since an agent needs those to make sense of a tool's error.
func secretsIn(values []string) (secrets []string) {
	for _, value := range values {
		if _, err := os.Stat(value); err == nil && filepath.IsAbs(value) {
			continue
		}
		secrets = append(secrets, value, (&url.URL{Path: value}).EscapedPath(), url.QueryEscape(value))
		if u, err := url.Parse(value); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			secrets = append(append(secrets, pathsOf(u)...), u.Host, u.RawQuery, password)
			if _, err := netip.ParseAddr(u.Hostname()); err != nil && u.Hostname() != "localhost" {
				secrets = append(secrets, u.Hostname())
			}
		}
	}
	return secrets
}

// pathsOf returns a URL's path in both spellings. Some hosted servers take their key there.
func pathsOf(u *url.URL) []string { return []string{u.Path, u.EscapedPath()} }
