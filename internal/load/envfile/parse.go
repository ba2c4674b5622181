package envfile

import (
	"cmp"
	"context"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/mount"
	"github.com/gymd-dev/gymd/internal/secret"
)

// A file is what an environment file says. Parsing it starts nothing, and reads no other file.
type file struct {
	place
	spec    envcore.Spec // without tools, tasks and rubric
	servers []server
	tasks   *tasks // nil if there are none
	reward  part   // has no rubric if there is none

	environment *hostedEntry // nil unless the file names a Python environment

	needs        taskNeeds
	toolRefs     []toolRef
	graderTools  []serverTool // the agent must not have them
	readsEpisode bool         // a grader gets the steps, or asks a server

	mount     *mount.Mount                           // nil until the servers have started, and if there are none
	whenReady []func(context.Context, *loader) error // what the reward has to do once they have

	conceal  secret.Hider
	warnings []error
}

type parser struct {
	variables
	*file
	only string // if set, the other entries of mcpServers are not read, nor is the reward, which may rest on them

	inPenalty bool // the weights around the part that is being read multiply to less than 0
}

var envName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,63}$`)

// parseFile reads all of a file, or what [parser.only] leaves of it.
func parseFile(path, only string) (*file, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return (&parser{only: only}).parse(path, data, os.LookupEnv)
}

func (p *parser) parse(path string, data []byte, lookup func(string) (string, bool)) (*file, error) {
	doc := &document{path: path}
	root, err := doc.root(data)
	if err != nil {
		return nil, err
	}
	p.file = &file{place: root.place}
	p.variables = variables{lookup: lookup, used: map[string]string{}, workspaceFolder: p.workspace()}
	if isHostConfig(root) {
		p.readHostConfig(root)
	} else {
		p.readFile(root)
	}
	p.conceal = p.used
	return p.file, doc.err()
}

func (p *parser) readFile(v value) {
	o := v.object(append([]string{"name", "description", "version", "mcp_servers", "mcpServers", "tasks", "max_steps", "replayable", "reward", "environment"}, hostedKeys...)...)
	f := p.file
	f.spec = envcore.Spec{
		Name:        cmp.Or(o.get("name").text(), strings.TrimSuffix(filepath.Base(f.doc.path), filepath.Ext(f.doc.path))),
		Description: strings.TrimSpace(o.get("description").text()),
		Version:     o.get("version").text(),
		MaxSteps:    o.get("max_steps").count(math.MaxInt32),
		Replayable:  o.get("replayable").flag(),
	}
	if name := o.get("name"); !envName.MatchString(f.spec.Name) {
		name.failf("the name, which is the file's unless one is given, must be 1 to 64 letters, digits, _ or -")
	}
	f.environment = p.readHosted(o)
	for _, entry := range o.get("mcp_servers").items() {
		f.servers = append(f.servers, p.readServer(entry))
	}
	p.readHostServers(o.get("mcpServers"), false)
	if v := o.get("tasks"); v.present() {
		f.tasks = p.readTasks(v)
	}
	if v := o.get("reward"); v.present() && p.only == "" {
		f.reward = p.readPart(v)
		if f.reward.final && f.environment == nil && f.tasks == nil && f.spec.MaxSteps == 0 && !f.serverControlsEpisode() {
			v.failf("this reward is paid when an episode ends, and none would end: add tasks, which bring submit, or max_steps")
		}
	}
	if len(v.doc.problems) == 0 && f.environment == nil && f.servers == nil && f.tasks == nil {
		v.failf("there would be no tools: add mcp_servers or tasks")
	}
}

// resolve returns a path that is relative to the file as one that this process can open.
func (f *file) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.doc.path), path)
}
