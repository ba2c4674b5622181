// Package scaffold writes the first files of a new environment.
package scaffold

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server"
)

// Each template's name ends in .tmpl, so that no tool takes it for source.
//
//go:embed all:templates
var templates embed.FS

// Go writes a Go module to the new folder parent/name. It builds with the gymd in
// the folder source, or the one that can be found if source is empty.
func Go(parent, name, source string) error {
	files, err := render("go", name)
	if err != nil {
		return err
	}
	if source, err = findSource(source); err != nil {
		return err
	}
	if files["go.mod"], files["go.sum"], err = moduleFiles(name, source); err != nil {
		return err
	}
	return write(filepath.Join(parent, name), files)
}

// Python writes an MCP server, tasks and an environment file to the new folder parent/name.
func Python(parent, name string) error {
	files, err := render("python", name)
	if err != nil {
		return err
	}
	return write(filepath.Join(parent, name), files)
}

// render returns the content of each file of a set of templates.
func render(set, name string) (map[string][]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, t := range template.Must(template.ParseFS(templates, "templates/"+set+"/*")).Templates() {
		var content bytes.Buffer
		if err := t.Execute(&content, struct{ Name string }{name}); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(t.Name(), ".tmpl")] = content.Bytes()
	}
	return files, nil
}

// portableName is what a folder, a module and an image can all be called.
var portableName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

func checkName(name string) error {
	if !portableName.MatchString(name) {
		return fmt.Errorf("%q can't name an environment: use lower-case letters and digits, with - or _ between them", name)
	}
	kind, err := envcore.Define(envcore.Zero[placeholder], envcore.Spec{Name: name})
	if err != nil {
		return err
	}
	trial, err := server.New(server.Config{}, kind) // it refuses the names of its routes
	if err != nil {
		return err
	}
	return trial.Close()
}

type placeholder struct{ envcore.MCPEnvironment }

func (*placeholder) Reset(context.Context, envcore.ResetOptions) (envcore.Result[envcore.Empty], error) {
	return envcore.Result[envcore.Empty]{}, nil
}

// write makes dir with all of files in it, or leaves nothing behind.
func write(dir string, files map[string][]byte) error {
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists: choose another name, or move it away", dir)
	} else if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
	}
	return nil
}
