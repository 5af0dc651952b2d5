// Package starter writes a project's first policy and CI job, and the shell code that records agents.
package starter

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"text/template"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder"
)

//go:embed templates
var templateFiles embed.FS

// A Project is what was found around the current folder.
type Project struct {
	Top    string
	Builds []Build
	// Servers are those that get a job.
	Servers []Server
}

// Find looks at the project. An empty server means those that the project shows.
func Find(site *recorder.Site, server string) (*Project, error) {
	top := site.Project
	if !runner.InGit(top) {
		top = topOutsideGit(site)
		// Outside git, a policy's folder is the project of every run beneath it, and may be written to.
		if isHomeOrAbove(top) {
			return nil, fmt.Errorf("%s is not a project; run `acrec init` in a project's folder", top)
		}
	}
	return &Project{Top: top, Builds: findBuilds(top, site.Cwd), Servers: chooseServers(top, server)}, nil
}

// topOutsideGit is the nearest folder that has a policy or a build, or else the current one.
func topOutsideGit(site *recorder.Site) string {
	if exists(filepath.Join(site.Project, policy.FileName)) {
		return site.Project
	}
	for _, dir := range recorder.FoldersAbove(site.Cwd) {
		if !isHomeOrAbove(dir) && len(buildsIn(dir, "")) > 0 {
			return dir
		}
	}
	return site.Cwd
}

func isHomeOrAbove(dir string) bool {
	below, err := filepath.Rel(dir, runner.Real(os.Getenv("HOME")))
	return dir == "/" || err == nil && filepath.IsLocal(below)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Write makes the policy and the jobs, and says what became of each. It changes no file that is there.
func (p *Project) Write() (lines []string, err error) {
	line, err := p.create(policy.FileName, "policy.yaml")
	if err != nil {
		return nil, err
	}
	lines = append(lines, line)
	for _, server := range p.Servers {
		file, advice := server.place(p.Top)
		if line, err = p.create(file, server.Name+".yml"); err != nil {
			return lines, err
		}
		lines = append(lines, line+advice)
	}
	return lines, nil
}

func (p *Project) create(name, templateName string) (string, error) {
	var text bytes.Buffer
	values := map[string]any{"Builds": p.Builds, "Ref": releaseRef(recorder.Version())}
	source := template.Must(template.New(templateName).Delims("<%", "%>").ParseFS(templateFiles, "templates/"+templateName))
	if err := source.Execute(&text, values); err != nil {
		return "", err
	}
	switch err := createIn(p.Top, name, text.Bytes()); {
	case errors.Is(err, fs.ErrExist):
		return "Kept " + name + ", which was there", nil
	case err != nil:
		return "", fmt.Errorf("cannot write %s in %s: %w", name, p.Top, err)
	}
	return "Wrote " + name, nil
}

// createIn makes a new file. Unlike outfile.Create, it keeps an empty one, and follows no symlink out of top.
func createIn(top, name string, content []byte) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name) // or the next try would keep half a file
	}
	return err
}

var releaseTag = regexp.MustCompile(`^v\d+\.\d+\.\d+(-(alpha|beta|rc)[.\d]*)?$`)

// releaseRef is what a job asks for: this release, or the main branch if this build is no release.
func releaseRef(version string) string {
	if releaseTag.MatchString(version) {
		return version
	}
	return "main"
}
