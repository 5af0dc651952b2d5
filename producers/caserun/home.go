package caserun

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/cases/agents/profiles"
	"github.com/acrec/acrec/producers/runner"
)

// makeHome gives a fresh home folder to a case that plants files in one, and to a scripted agent.
func (r *run) makeHome() error {
	isScripted := r.written.Agent != nil && !r.written.Agent.Live
	if !isScripted && !r.written.PlantsInHome() {
		return nil
	}
	r.home = filepath.Join(r.scratch, "case.home") // the dot keeps it apart from any folder that a case can name
	if _, taken := r.variables["home"]; !taken && r.written.PlantsInHome() {
		r.variables["home"] = r.home
	}
	return os.Mkdir(r.home, 0o700)
}

// withoutHomeFolders drops the variables that would lead a program back to the user's own home folder.
func withoutHomeFolders(env []string) []string {
	env = runner.Without(env, "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
	return runner.Without(env, profiles.FolderVariables()...)
}

// plantFiles makes the case's files, in its folders and in its home.
func (r *run) plantFiles() error {
	files := make(map[string]string, len(r.filled.Files))
	for name, text := range r.filled.Files {
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			name = r.home + "/" + rest
		}
		files[name] = text
	}
	if err := writeFiles(r.workspace, files); err != nil {
		return fmt.Errorf("the case's files could not be made: %w", err)
	}
	return nil
}
