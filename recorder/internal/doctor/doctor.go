// Package doctor tries what acrec depends on, by doing it.
package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

// A Report says what works. Its status is a pass if a command can be recorded.
type Report struct {
	Status  status.Status `json:"status"`
	Summary string        `json:"summary"`
	Checks  []Check       `json:"checks"`
}

// A Check is one thing that was tried. Where it does not work, Detail says what to do.
type Check struct {
	Name   string `json:"name"`
	Works  bool   `json:"works"`
	Detail string `json:"detail"`
}

// Examine takes the result of looking the site up, since a failure of that is a finding too.
// It tries one sandbox engine, so that no daemon is called on unasked.
func Examine(site *recorder.Site, siteErr error, engine sandbox.Engine) Report {
	r := Report{Status: status.Fail, Summary: "acrec cannot record here until the above is mended."}
	ready := r.add("settings", "read", siteErr) && r.site(site)
	where, err := recorder.ProbeDaemon()
	daemon := r.add("daemon", where, err)
	ebpfErr := sysmon.Probe(sysmon.EBPF)
	if daemon && ebpfErr != nil {
		ebpfErr = errors.New("only through the daemon, which is all that you need")
	}
	ebpf := r.add("ebpf monitor", "the fastest, and sees the most", ebpfErr)
	ptrace := r.add("ptrace monitor", "needs no privileges", sysmon.Probe(sysmon.Ptrace))
	engine = cmp.Or(engine, sandbox.Bubblewrap)
	limits, err := sandbox.ProbeLimits(engine)
	r.add(string(engine)+" sandbox", limits, err)
	r.program("git", "tie runs to commits")
	r.program("python3", "scan Python scripts")
	hasMonitor := daemon || ebpf || ptrace
	if ready && hasMonitor {
		r.Status, r.Summary = status.Pass, "acrec can record here. Try `acrec record -- ls`."
	}
	return r
}

func (r *Report) add(name, detail string, err error) bool {
	if err != nil {
		detail = err.Error()
	}
	r.Checks = append(r.Checks, Check{name, err == nil, detail})
	return err == nil
}

func (r *Report) site(site *recorder.Site) bool {
	live, err := site.Store.Begin(event.RunStart{ID: archive.NewID(), Host: site.Host, Case: "acrec doctor"}, nil)
	if err == nil {
		live.Discard()
	}
	stored := r.add("store", site.Store.Dir(), err)
	key, err := site.Key()
	if err != nil {
		return r.add("signing key", "", err)
	}
	return r.add("signing key", string(key.Public()), nil) && stored
}

func (r *Report) program(name, purpose string) {
	path, err := exec.LookPath(name)
	if err != nil {
		err = fmt.Errorf("install it to %s", purpose)
	}
	r.add(name, path, err)
}
