package mcpprobe

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/load/envfile"
	"github.com/gymd-dev/gymd/internal/mcpconn"
)

// A Target is a server as a command line gives it.
type Target struct {
	URL       string // or a file of servers
	Label     string // picks one of the file's
	Transport string
	Headers   []string // each as "Name: value", where ${VAR} is filled in

	Command []string
	Env     []string // each as NAME=value, or a NAME to pass on
}

var (
	headerLine = regexp.MustCompile("^([\\w!#$%&'*+.^`|~-]+):(.*)$")
	reference  = regexp.MustCompile(`\$\{\w+\}`)
)

// A Server is one to ask. It has a label if it comes from a file.
type Server struct {
	Label  string
	Config mcpconn.Config
}

// String returns the label.
func (s Server) String() string { return s.Label }

// Servers returns the servers of the target's file, or else the one that it names.
func (t Target) Servers() (servers []Server, _ error) {
	switch isFile := envfile.IsPath(t.URL); {
	case !isFile && t.Label != "":
		return nil, errors.New("--server is for a file of servers")
	case !isFile:
		config, err := t.Config()
		return []Server{{Config: config}}, err
	case t.Headers != nil || t.Transport != "" || t.Env != nil:
		return nil, errors.New("--header, --transport and --env are not for a file, which has its own settings")
	}
	entries, err := envfile.Servers(t.URL, t.Label)
	for _, s := range entries {
		if s.Python != "" || strings.Contains(fmt.Sprint(s.Command, s.Dir, s.Env), mount.EpisodeDir) {
			return nil, fmt.Errorf("the server %q runs only within an episode: serve the file, and give its URL", s.Label)
		}
		config := mcpconn.Config{Command: s.Command, Dir: s.Dir, Env: s.Env, URL: s.URL, Header: s.Headers, Secrets: s.Secrets}
		servers = append(servers, Server{s.Label, config})
	}
	return servers, err
}

// Config checks a target that is a URL or a command. No error quotes a value, since any may be a secret.
func (t Target) Config() (config mcpconn.Config, err error) {
	switch {
	case t.Command != nil && (t.Headers != nil || t.Transport != ""):
		return config, errors.New("--header and --transport are for a URL, not a command")
	case t.Command == nil && t.Env != nil:
		return config, errors.New("--env is for a command, not a URL")
	case t.Command == nil && !strings.Contains(t.URL, "://"):
		return config, errors.New("give a URL such as http://127.0.0.1:8000/mcp, a file such as mcp.json, or a command after --")
	}
	config = mcpconn.Config{
		URL: t.URL, Transport: mcpconn.Transport(t.Transport), Header: http.Header{},
		Command: t.Command, Env: map[string]string{},
	}
	for _, line := range t.Headers {
		name, value, err := parseHeader(line)
		if err != nil {
			return config, err
		}
		config.Header.Add(name, value)
	}
	for _, variable := range t.Env {
		name, value, set := strings.Cut(variable, "=")
		if !set {
			value, set = os.LookupEnv(name)
		}
		if !set || name == "" {
			return config, errors.New("--env takes NAME=value, or the NAME of a variable that is set")
		}
		config.Env[name] = value
	}
	return config, nil
}

func parseHeader(line string) (name, value string, err error) {
	parts := headerLine.FindStringSubmatch(line)
	if parts == nil {
		return "", "", errors.New("--header takes 'Name: value', on one line")
	}
	value = reference.ReplaceAllStringFunc(strings.TrimSpace(parts[2]), func(ref string) string {
		filling := os.Getenv(strings.Trim(ref, "${}"))
		if filling == "" {
			err = fmt.Errorf("the header %s needs %s, which is empty or not set", parts[1], ref)
		}
		return filling
	})
	if strings.ContainsFunc(value, unicode.IsControl) {
		err = fmt.Errorf("the header %s has a line break or another control character", parts[1])
	}
	return parts[1], value, err
}
