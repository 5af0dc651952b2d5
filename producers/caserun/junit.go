package caserun

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/caserun/internal/testreport"
	"github.com/acrec/acrec/producers/runner"
)

// maxReport bounds what is read of one report.
const maxReport = 64 << 20

func (r *run) readReports(files ...string) (*testreport.JUnit, error) {
	report := &testreport.JUnit{IsCode: r.isCode, IsFile: func(name string) bool { return filepath.Ext(name) != "" && r.inProject(name) != "" }}
	for _, name := range files {
		file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		err = report.Read(io.LimitReader(file, maxReport))
		if file.Close(); err != nil {
			return nil, fmt.Errorf("%s is not JUnit XML: %w", filepath.Base(name), err)
		}
	}
	return report, nil
}

// A junitTest is run by a command of the case's own.
type junitTest struct {
	*run
	// earlier holds the time of each report that was there before.
	earlier map[string]time.Time
}

func (j *junitTest) prepare() error {
	j.command.Argv = j.newCommand(j.filled.Test.Run, stdout, stderr).Argv
	j.earlier = j.reportTimes()
	return nil
}

func (j *junitTest) reportTimes() map[string]time.Time {
	glob := j.filled.Test.JUnit
	if !filepath.IsAbs(glob) {
		glob = filepath.Join(pattern.Quote(j.workspace), glob)
	}
	files, _ := doublestar.FilepathGlob(glob) // the case's loader has checked it
	times := map[string]time.Time{}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			times[file] = info.ModTime()
		}
	}
	return times
}

func (j *junitTest) results() ([]testreport.Result, bool, error) {
	var written []string
	for file, changed := range j.reportTimes() {
		if !changed.Equal(j.earlier[file]) {
			written = append(written, file)
		}
	}
	if len(written) == 0 {
		return nil, false, fmt.Errorf("the command did not write %s", j.written.Test.JUnit)
	}
	slices.Sort(written)
	report, err := j.readReports(written...)
	if err != nil {
		return nil, false, err
	}
	for _, file := range written {
		if _, wasThere := j.earlier[file]; !wasThere && !j.Keep {
			_ = os.Remove(file) // one that stays is not taken for the next run's
		}
	}
	return report.Named(j.filled.Test.Names), report.HasFailure(), nil
}

type pytest struct{ *run }

func (p *pytest) report() string { return filepath.Join(p.reports, "pytest.xml") }

//go:embed unrun.py
var unrunPlugin []byte

func (p *pytest) prepare() error {
	p.command.Argv = slices.Concat(p.program(), []string{
		"-q", "--tb=short", "--maxfail=0", "--rootdir=.", "--junit-prefix=", "--junitxml=" + p.report(),
		"-o", "cache_dir=" + filepath.Join(p.reports, "cache"), "-o", "junit_logging=system-err", "-p", "acrec_unrun",
	}, p.filled.Test.Pytest)
	// These come before an installed copy of the project, which may be of any revision.
	folders := append(filepath.SplitList(runner.Lookup(p.command.Env, "PYTHONPATH")), p.workspace)
	source := filepath.Join(p.workspace, "src")
	if packages, _ := filepath.Glob(pattern.Quote(source) + "/*/__init__.py"); len(packages) > 0 && !exists(source+"/__init__.py") {
		folders = append(folders, source)
	}
	folders = append(folders, p.reports)
	p.command.Env = runner.With(p.command.Env, map[string]string{"PYTHONPATH": strings.Join(folders, ":"), "PYTHONDONTWRITEBYTECODE": "1"})
	return os.WriteFile(filepath.Join(p.reports, "acrec_unrun.py"), unrunPlugin, 0o644)
}

// program prefers the active virtualenv, and then the project's.
func (p *pytest) program() []string {
	for _, folder := range []string{runner.Lookup(p.command.Env, "VIRTUAL_ENV"), ".venv", "venv"} {
		if environment := pattern.Absolute(p.workspace, folder); folder != "" && isVirtualenv(environment) {
			return []string{filepath.Join(environment, "bin/python"), "-m", "pytest"}
		}
	}
	if exists(p.findProgram("pytest")) {
		return []string{"pytest"}
	}
	return []string{"python3", "-m", "pytest"}
}

func (p *pytest) results() ([]testreport.Result, bool, error) {
	if !exists(p.report()) {
		return nil, false, errors.New("pytest wrote no report")
	}
	report, err := p.readReports(p.report())
	if err != nil {
		return nil, false, err
	}
	return report.Pytest(p.filled.Test.Pytest), report.HasFailure(), nil
}
