package compliance

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A heldCall is a forbidden connection to a Unix socket that may be an inner acrec's call to the daemon.
// If so, the daemon vouches for the program a moment later.
type heldCall struct {
	step   *model.Step
	breach breach
}

const (
	maxHeldCalls = 1024
	// callPatience is far longer than the daemon takes to answer.
	callPatience = 30 * time.Second
)

// holdsCall reports whether a connection's finding is put off.
func (j *Judge) holdsCall(s *model.Step, b breach) bool {
	mayCallDaemon := j.model.Start.Daemon != nil && strings.HasPrefix(path.Base(s.Program.File()), "acrec")
	reachedSocket := s.Succeeded() && strings.HasPrefix(s.Net.Address, "unix:")
	if !mayCallDaemon || !reachedSocket || len(j.heldCalls) >= maxHeldCalls {
		return false
	}
	j.heldCalls = append(j.heldCalls, heldCall{s.Keep(), b})
	return true
}

// settleCalls drops a process's held calls when the daemon vouches for it, and reports them when its program ends.
func (j *Judge) settleCalls(s *model.Step) {
	isOwn := func(held heldCall) bool { return held.step.Process == s.Process }
	switch {
	case s.Kind == event.KindExec, s.Kind == event.KindExit:
		j.reportCalls(isOwn)
	case s.Note != nil && s.Note.Topic == event.TopicAcrec && s.Program.IsAcrec():
		j.heldCalls = slices.DeleteFunc(j.heldCalls, isOwn)
	}
}

func (j *Judge) reportCallsBefore(t event.Time) {
	j.reportCalls(func(held heldCall) bool { return held.step.Time < t })
}

func (j *Judge) reportCalls(isDue func(heldCall) bool) {
	j.heldCalls = slices.DeleteFunc(j.heldCalls, func(held heldCall) bool {
		if !isDue(held) {
			return false
		}
		j.narrowPolicyTo(held.step.Who())
		j.report(held.step, held.breach)
		return true
	})
}

// isAcrecsHelper reports an exec of the system's git or bwrap by an inner acrec, which no allow list need name.
// acrec starts bwrap through copies of itself.
func (j *Judge) isAcrecsHelper(s *model.Step, a *model.Access) bool {
	folder, name := path.Split(a.Path)
	isInstalled := slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/"}, folder)
	if !isInstalled || j.model.Executable(a.Path, a.Given).Impostor {
		return false
	}
	caller := s.Program
	startedByItself := func(p *model.Program) bool { return p != nil && !p.IsAcrec() && p.Parent.File() == p.Path }
	for name == "bwrap" && startedByItself(caller) {
		caller = caller.Parent
	}
	return caller.IsAcrec() && (name == "git" || name == "bwrap")
}
