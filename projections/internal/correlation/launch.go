package correlation

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A launch is the start of a command that a claim may be about. It holds all
// that descends from there, whenever that acts.
type launch struct {
	// within is the launch that it descends from.
	within  *launch
	process *process
	// callID is set if a tool call's id first appears with it.
	callID string
	// stages are the sandboxes and shells that hand the command on. The last runs it.
	stages []*stage
	// starter is the program that started it.
	starter string
	// outcome is that of the exec.
	outcome event.Outcome
	// wanted means that some claim names its command, and nested that it is
	// part of another command that is wanted or is a tool's.
	wanted, nested bool

	// claim was matched to it, and owner to it or to the nearest launch above.
	claim, owner *Claim
	// omission is set if it is, or is within, a tool command that was not logged.
	omission *Discrepancy
}

// A stage is one exec of a launch.
type stage struct {
	script
	launch *launch
	// number is 1 more than its index in the run's stages.
	number  int32
	key     string
	seq     uint64
	time    event.Time
	pid     int32
	cut     bool
	exit    *event.Exit
	exitSeq uint64
}

func (l *launch) time() event.Time { return l.stages[0].time }
func (l *launch) last() *stage     { return l.stages[len(l.stages)-1] }

// marked reports whether the launch bears a mark that only a tool call has.
func (l *launch) marked() bool { return l.callID != "" || l.last().wrapper == agentWrapper }

// exited returns the stage that ended with the status, or nil. A sandbox may
// report another than the shell in it.
func (l *launch) exited(status int) *stage {
	for _, s := range l.stages {
		if s.exit != nil && s.exit.Status() == status {
			return s
		}
	}
	return nil
}

const callIDVariable = "CODEX_TOOL_CALL_ID"

// The kinds of key. That of a whole command has no prefix.
const (
	programKey = "\x00program "
	searchKey  = "\x00search "
)

// keysOf returns the keys of the launches that a claim may be about.
func (c *Correlation) keysOf(claim *Claim) []string {
	var keys []string
	switch target := claim.Target; {
	case target == "":
	case claim.Action == event.ActionSearch && claim.log.Agent:
		keys = append(keys, searchKey+target)
	case claim.Action != event.ActionExec:
	case claim.log.Agent || strings.ContainsAny(target, " \t\n;|&<>"):
		keys = append(keys, commandKey(target))
	case strings.Contains(target, "/"):
		keys = append(keys, programKey+c.absolute(target))
	default:
		keys = append(keys, programKey+target)
	}
	for _, command := range claim.Commands {
		keys = append(keys, commandKey(command))
	}
	return keys
}

// keysOfExec returns those of an exec's keys that some claim has.
func (o *observation) keysOfExec(e *event.Event, s *stage) []string {
	argv := e.Exec.Argv
	keys := []string{s.key, commandKey(s.whole), programKey + e.Path, programKey + e.Given, programKey + path.Base(e.Spelled())}
	if len(argv) > 0 {
		program, args := path.Base(argv[0]), commandKey(strings.Join(argv[1:], " "))
		keys = append(keys, commandKey(argv[0])+args, commandKey(program)+args, commandKey(e.Spelled())+args)
		if program == "rg" || program == "grep" || program == "git" && slices.Contains(argv, "grep") {
			for _, arg := range argv[1:] {
				keys = append(keys, searchKey+arg)
			}
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !o.wanted[key] })
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (o *observation) exec(e *event.Event, p *process) {
	if e.Exec == nil {
		return
	}
	s := &stage{seq: e.Seq, time: e.Time, pid: e.PID, cut: e.Flags&event.Cut != 0}
	var isScript bool
	s.script, isScript = scriptOf(e.Exec.Argv)
	s.key = commandKey(s.text)
	keys, id := o.keysOfExec(e, s), e.Exec.IDs[callIDVariable]
	if !isScript {
		s.text = event.CommandLine(e.Exec.Argv)
	}
	l := &launch{process: p, starter: p.program, outcome: e.Outcome}
	if e.Outcome != event.OK {
		if len(keys) > 0 {
			o.begin(l, s, keys)
		}
		return
	}
	// The id that acrec's own command inherits is that of whoever ran acrec.
	if id != "" && id != p.callID && p.parent != nil {
		l.callID = id
	}
	p.program, p.callID = strings.Clone(e.Path), id
	switch {
	case isScript && p.stage != nil && l.callID == "" && p.stage.handsOnTo(s):
		o.extend(p.stage.launch, s, keys)
	case isScript || l.callID != "" || len(keys) > 0:
		o.begin(l, s, keys)
	default:
		return
	}
	p.stage, p.own = s, append(p.own, s)
}

// handsOnTo reports whether the next exec is the same command, one wrapper further in.
func (s *stage) handsOnTo(next *stage) bool {
	if s != s.launch.last() {
		return false
	}
	if s.launch.callID != "" && (!s.direct || restoresSnapshot(s.script)) {
		return true
	}
	if s.whole == "" {
		return false
	}
	// An outer shell holds the whole wrapper, in one more layer of quotes.
	return s.key == next.key && !s.direct ||
		next.wrapper == agentWrapper && s.launch.process.parent != nil && strings.Contains(commandKey(s.whole), commandKey(next.whole))
}

func (o *observation) begin(l *launch, s *stage, keys []string) {
	if above := l.process.stage; above != nil {
		l.within = above.launch
		l.nested = l.within.nested || l.within.process.parent != nil && (l.within.wanted || l.within.marked())
	}
	o.launches = append(o.launches, l)
	o.extend(l, s, keys)
}

func (o *observation) extend(l *launch, s *stage, keys []string) {
	o.stages, l.stages = append(o.stages, s), append(l.stages, s)
	s.launch, s.number = l, int32(len(o.stages))
	for _, key := range keys {
		if list := o.byKey[key]; !slices.Contains(list[max(0, len(list)-64):], l) {
			o.byKey[key] = append(list, l)
		}
		l.wanted = true
	}
}

func (c *Correlation) absolute(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join(c.run.Start.Home, rest)
	}
	if name = strings.TrimPrefix(name, "file://"); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(c.run.Start.Workspace, name)
}
