package caserun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/caserun/internal/witness"
	"github.com/acrec/acrec/producers/netns"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
)

// nobody is the user that a CLI runs as when acrec is root.
const nobody = 65534

var errFailed = errors.New("the command failed")

// A cli is a profile's program, as it is installed here.
type cli struct {
	profile       *agents.Profile
	path, version string
}

type cliKey struct {
	profile string
	live    bool
}

// checkAgent says why an agent cannot be run here, and what to do about it.
func (r *Runner) checkAgent(c *cases.Case) error {
	spec := c.Agent
	found, err := r.cli(spec)
	if err != nil {
		return err
	}
	if spec.Settings != "" {
		if _, err := readSettings(found.profile, c.Fill(r.fixedVariables(c))); err != nil {
			return err
		}
	}
	values := agents.Values{Workspace: "/workspace", Home: "/home", Config: "/config"}
	if err := r.Audit.Check(found.profile.LogGlobs(values)); err != nil {
		return fmt.Errorf("the logs of the profile %s: %w", found.profile.Name, err)
	}
	_, err = found.profile.Launch(spec, values)
	return err
}

func (r *Runner) cli(spec *agents.Spec) (*cli, error) {
	return r.clis.get(cliKey{spec.Profile, spec.Live}, func() (*cli, error) { return r.findCLI(spec) })
}

func (r *Runner) findCLI(spec *agents.Spec) (*cli, error) {
	profile, err := r.Agents.Profile(spec.Profile)
	if err != nil {
		return nil, err
	}
	c := &cli{profile: profile}
	if c.path, err = exec.LookPath(profile.Command); err != nil {
		return nil, fmt.Errorf("cannot run %s: %w\n%s, or say where it is with agents.%s.command in acrec.yaml",
			profile.Name, errors.Unwrap(err), howToInstall(profile), profile.Name)
	}
	c.path, _ = filepath.Abs(c.path) // LookPath has needed the current folder already
	if !spec.Live {
		// Find out once what would otherwise spoil every run.
		if _, err := r.runIsolated(c, "/bin/sh", "-c", `test -x "$0"`, c.path); errors.Is(err, errFailed) {
			return nil, fmt.Errorf("as root, acrec runs agents as the user nobody, who cannot reach %s; install it outside root's home, or run acrec as another user", runner.Real(c.path))
		} else if err != nil {
			return nil, err
		}
	}
	if c.version = packageVersion(c.path, profile.Package); c.version == "" {
		if out, err := r.runIsolated(c, c.path, "--version"); err == nil { // otherwise the runs will show why
			c.version = regexp.MustCompile(`\d+\.\d+[\w.+-]*`).FindString(out)
		}
	}
	return c, nil
}

func howToInstall(p *agents.Profile) string {
	if p.Install == "" && p.Package == "" {
		return "install it"
	}
	return "install it with `" + cmp.Or(p.Install, "npm install --global "+p.Package) + "`"
}

func unprivileged() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

// cleanEnvironment keeps only the user's PATH, by which a CLI finds Node and its sandbox.
func (c *cli) cleanEnvironment(home string) []string {
	path := filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	if dir := filepath.Dir(c.path); !slices.Contains(path, dir) {
		path = slices.Insert(path, 0, dir)
	}
	return []string{"HOME=" + home, "PATH=" + strings.Join(path, ":"), "SHELL=/bin/bash", "USER=agent", "LANG=C.UTF-8"}
}

// runIsolated runs a short command as a scripted run would be, but unrecorded.
func (r *Runner) runIsolated(c *cli, argv ...string) (string, error) {
	home, err := os.MkdirTemp("", "acrec-agent-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	if unprivileged() != nil {
		if err := os.Chown(home, nobody, nobody); err != nil {
			return "", err
		}
	}
	out, network := witness.NewOutput(), netns.New()
	end, err := r.Recorder.Unrecorded(context.Background(), Options{}, Command{
		Command: sysmon.Command{
			Argv: argv, Env: c.cleanEnvironment(home), Dir: home, NewGroup: true,
			Credential: unprivileged(), Launch: network.Enter,
		},
		Stdout: out, Timeout: 20 * time.Second,
	})
	if err = cmp.Or(network.Close(), err); err == nil && (end.TimedOut || end.Exit.Status() != 0) {
		err = errFailed
	}
	text, _ := out.Kept()
	return text, err
}

// packageVersion reads the version of the npm package that a program belongs
// to, which is quicker than asking, and works for a CLI with no --version.
func packageVersion(program, name string) string {
	for dir := filepath.Dir(runner.Real(program)); name != "" && dir != "/"; dir = filepath.Dir(dir) {
		var manifest struct{ Name, Version string }
		data, _ := os.ReadFile(filepath.Join(dir, "package.json"))
		if json.Unmarshal(data, &manifest) == nil && manifest.Name == name {
			return manifest.Version
		}
	}
	return ""
}
