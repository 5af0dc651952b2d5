package agentrun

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

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/netns"
	"github.com/acrec/acrec/recorder/internal/witness"
)

// nobody is the user that a CLI runs as when acrec is root.
const nobody = 65534

// patience bounds the commands that only ask something.
const patience = 20 * time.Second

var errFailed = errors.New("the command failed")

// A cli is a profile's program, as it is installed here.
type cli struct {
	site          *recorder.Site
	profile       *agents.Profile
	path, version string
}

func findCLI(site *recorder.Site, key cliKey) (*cli, error) {
	profile, err := site.Agents().Profile(key.profile)
	if err != nil {
		return nil, err
	}
	c := &cli{site: site, profile: profile}
	if c.path, err = exec.LookPath(profile.Command); err != nil {
		return nil, fmt.Errorf("cannot run %s: %w\n%s, or say where it is with agents.%s.command in acrec.yaml",
			profile.Name, errors.Unwrap(err), installation(profile), profile.Name)
	}
	c.path, _ = filepath.Abs(c.path) // LookPath has needed the current folder already
	if !key.live {
		if err := c.checkIsolation(); err != nil {
			return nil, err
		}
	}
	if c.version = packageVersion(c.path, profile.Package); c.version == "" {
		c.version = c.askVersion()
	}
	return c, nil
}

func installation(p *agents.Profile) string {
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

// checkIsolation finds out once what would otherwise spoil every run.
func (c *cli) checkIsolation() error {
	_, err := c.runIsolated("/bin/sh", "-c", `test -x "$0"`, c.path)
	if errors.Is(err, errFailed) {
		return fmt.Errorf("as root, acrec runs agents as the user nobody, who cannot reach %s; install it outside root's home, or run acrec as another user", runner.Real(c.path))
	}
	return err
}

// askVersion is empty if the CLI does not answer: the runs will show why.
func (c *cli) askVersion() string {
	out, err := c.runIsolated(c.path, "--version")
	if err != nil {
		return ""
	}
	return regexp.MustCompile(`\d+\.\d+[\w.+-]*`).FindString(out)
}

// runIsolated runs a short command as a scripted run would be, but unrecorded.
func (c *cli) runIsolated(argv ...string) (string, error) {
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
	end, err := recorder.Unrecorded(context.Background(), recorder.Options{Site: c.site}, recorder.Command{
		Command: sysmon.Command{
			Argv: argv, Env: c.cleanEnvironment(home), Dir: home, NewGroup: true,
			Credential: unprivileged(), Launch: network.Enter,
		},
		Stdout: out, Timeout: patience,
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
