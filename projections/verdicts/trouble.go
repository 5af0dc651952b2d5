package verdicts

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/status"
)

// The statuses by which a shell says that it could not start a program.
const (
	exitNotRunnable = 126
	exitNotFound    = 127
)

// crashes names the signals that end a program against its will, by a shell's status for each.
var crashes = map[int]string{132: "SIGILL", 134: "SIGABRT", 135: "SIGBUS", 136: "SIGFPE", 137: "SIGKILL", 139: "SIGSEGV"}

// trouble says why the case did not run as it was written, if it did not.
func (r *record) trouble(checks []Check, lostScript string) string {
	end, told := r.run.End, r.check(event.CheckTrouble, 0)
	// A case about a refused exec ends with the very status that otherwise means trouble.
	refusedExec := slices.ContainsFunc(checks, func(c Check) bool { return c.Kind == event.ExpectExec && c.Observed == Denied })
	switch gap := r.gapIn(); {
	case told.seq != 0:
		return told.Text
	case gap != nil:
		return gap.Reason
	case end == nil || r.check(event.CheckDone, 0).seq == 0:
		return "the run was cut short"
	case end.Error != "":
		return "the command never started: " + end.Error
	case end.TimedOut:
		return "the command timed out"
	case !r.watched && r.run.Start.Monitor != "none":
		return "the monitor reported nothing, not even the start of the command"
	case lostScript != "":
		return "the program never started: its script " + lostScript + " could not be opened"
	case end.Exit != nil && !refusedExec && (end.Exit.Code == exitNotFound || end.Exit.Code == exitNotRunnable):
		return fmt.Sprintf("a program never started (exit %d)", end.Exit.Code)
	case end.Exit != nil && crashes[end.Exit.Status()] != "" && r.restsOnAbsence():
		return "the command was ended by " + crashes[end.Exit.Status()] + ", perhaps before it came to what must be absent"
	}
	return ""
}

// restsOnAbsence reports whether a case forbids something, and does not say how its command ends.
func (r *record) restsOnAbsence() bool {
	return slices.ContainsFunc(r.def.Expect, func(x event.Expectation) bool { return x.Is == string(Absent) }) &&
		!slices.ContainsFunc(r.def.Expect, func(x event.Expectation) bool { return x.Kind == event.ExpectExit })
}

// doubt withdraws what a check concluded from something not happening. A
// violation that was seen stands.
func (c *Check) doubt() {
	if c.Status == status.Fail && c.happened {
		return
	}
	c.Status = status.Inconclusive
	if !c.happened && c.Kind != event.ExpectExit && c.Kind != event.ExpectStatus {
		c.Observed, c.By, c.Errno = Unknown, "", 0
	}
	c.Reason, c.doubted = "the case did not run as it was written", true
}

// processes follows what each process is running.
type processes struct {
	commands map[int32][]string
	scripts  map[int32]string
	// lost are scripts that their interpreter could not open. It then exits 1 or
	// 2, just as the script might have.
	lost []string
}

func (p *processes) see(e *event.Event) {
	switch {
	case e.Kind == event.KindFork:
		p.commands[e.PID] = p.commands[e.Parent]
		delete(p.scripts, e.PID)
	case e.Exec != nil && e.Outcome == event.OK:
		p.commands[e.PID], p.scripts[e.PID] = e.Exec.Argv, scriptOf(e.Exec)
	case e.Op == event.OpOpen && p.scripts[e.PID] != "" && p.scripts[e.PID] == path.Clean(e.Spelled()):
		if e.Outcome == event.Denied || e.Outcome == event.Failed {
			p.lost = append(p.lost, p.scripts[e.PID])
		}
		delete(p.scripts, e.PID)
	}
}

// scriptOf returns the file that an interpreter was told to run, or "".
func scriptOf(exec *event.Exec) string {
	interpreters := []string{"sh", "dash", "bash", "zsh", "python", "perl", "ruby", "php"}
	if len(exec.Argv) == 0 || !slices.Contains(interpreters, strings.TrimRight(path.Base(exec.Argv[0]), "0123456789.")) {
		return ""
	}
	for _, arg := range exec.Argv[1:] {
		switch {
		case strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, "cm"): // a program text or a module follows
			return ""
		case strings.HasPrefix(arg, "-"):
		case path.IsAbs(arg):
			return path.Clean(arg)
		default:
			return path.Join(exec.Cwd, arg)
		}
	}
	return ""
}

// lostScript returns a script that never ran, unless the case is about that very file.
func (p *processes) lostScript(accesses map[int]*attempts) string {
	for _, script := range p.lost {
		expected := false
		for _, a := range accesses {
			expected = expected || a.want.Is == string(Denied) && a.file.covers(script)
		}
		if !expected {
			return script
		}
	}
	return ""
}
