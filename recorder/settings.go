package recorder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/runner"
)

const settingsFile = "acrec.yaml"

// Settings is the content of acrec.yaml. Each part is handed its own section.
type Settings struct {
	Version yamlfile.At[int] `yaml:"version"`
	// Trust lists the signers whose runs are accepted, beside this machine's.
	Trust       []token.PublicKey  `yaml:"trust"`
	Audit       auditlog.Settings  `yaml:"audit"`
	Agents      agents.Settings    `yaml:"agents"`
	Adversarial adversary.Settings `yaml:"adversarial"`
}

func readSettings(path string) (Settings, error) {
	var s Settings
	err := yamlfile.Read(path, &s)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	return s, err
}

// Agents returns the shipped agent profiles, with those that the settings add.
func (s *Site) Agents() agents.Catalog {
	return agents.Catalog{Settings: s.Settings.Agents, Dir: filepath.Dir(s.Find(settingsFile))}
}

// Policies says which policy judges each run: the file that the user named, if
// any, then the case's own, then the nearest acrec.policy.yaml, then the built-in one.
func (s *Site) Policies(named string) (policy.Choice, error) {
	here := &event.RunStart{Host: s.Host, Project: s.Project, Workspace: s.Cwd, UID: os.Getuid(), Tmp: runner.Real(os.TempDir())}
	if home, err := os.UserHomeDir(); err == nil {
		here.Home = runner.Real(home)
	}
	if !s.inGit {
		return policy.Choose(named, here, FoldersAbove(s.Cwd))
	}
	return policy.Choose(named, here, s.searchPath())
}
