package audit

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/projections/internal/model"
)

// A launch is the start of a command that a claim may be about. It holds all
// that descends from there, whenever that acts. For a sandboxed tool call,
// `bwrap ... bash -c 'npm test'` and the bash that it starts are two layers of one
// launch, and npm and its children run in the last layer.
type launch struct {
	// within is the launch that it descends from.
	within *launch
	// callID is set if a tool call's id first appears with it.
	callID string
	// layers are the sandboxes and shells that hand the command on. The last runs it.
	layers []*layer
	// logged means that some claim names its command, and nested that it is
	// part of another command that is logged or is a tool's.
	logged, nested bool

	// claim was matched to it, and owner to it or to the nearest launch above.
	claim, owner *Claim
	// omission is set if it is, or is within, a tool command that was not logged.
	omission *Discrepancy
}

// A layer is one exec of a launch.
type layer struct {
	*model.Program
	script
	launch *launch
	// key is equal for two spellings of the script's text.
	key string
	// unquoted is a logged command that has this one's text, but other words.
	unquoted string
}

func (l *launch) first() *layer           { return l.layers[0] }
func (l *launch) last() *layer            { return l.layers[len(l.layers)-1] }
func (l *launch) time() event.Time        { return l.first().Time }
func (l *launch) process() *model.Process { return l.first().Process }
func (l *launch) started() bool           { return l.first().Outcome == event.OK }

// isRoot reports whether the launch is of the recorded command itself.
func (l *launch) isRoot() bool { return l.process().Parent == nil }

// hasToolMark reports whether the launch has what only a tool call has: a call id, or the agent's wrapper.
func (l *launch) hasToolMark() bool { return l.callID != "" || l.last().wrapper == agentWrapper }

// exited reports whether some layer ended with the status. A sandbox may report another than the shell in it.
func (l *launch) exited(status int) bool {
	return slices.ContainsFunc(l.layers, func(at *layer) bool { return at.exit() != nil && at.exit().Status() == status })
}

// exit is how the layer's process ended, or nil.
func (at *layer) exit() *event.Exit {
	if at.Outcome != event.OK {
		return nil
	}
	return at.Process.Exit
}

// A commandIndex finds the launches of the commands that were logged.
type commandIndex struct {
	*Audit
	// byKey has an entry for the key of each logged command.
	byKey map[string][]*launch
	// keyOfText gives the key of each command that an application logged, by its text.
	keyOfText map[string]string
	// maskedText gives the text of each of them, by what it was before masking.
	maskedText map[unmasked]string
	// firstWords holds the first word of each key, so that most execs need not be parsed.
	firstWords map[string]bool
	// additions are what the run's agents add to a command once they have logged it.
	additions []string
}

// findLaunches groups a run's execs into launches, and returns them by the keys that claims have.
func (a *Audit) findLaunches(programs []*model.Program) map[string][]*launch {
	index := commandIndex{a, map[string][]*launch{}, map[string]string{}, map[unmasked]string{}, map[string]bool{}, nil}
	for _, format := range a.agentFormats() {
		index.additions = append(index.additions, a.agents.ShellOf(format).Additions...)
	}
	for _, claim := range a.Claims {
		for _, key := range a.keysOf(claim) {
			index.byKey[key], index.firstWords[firstWord(key)] = nil, true
			if claim.Action == event.ActionExec && !claim.Log.Agent && len(claim.Commands) == 0 {
				index.keyOfText[claim.Target] = key
				index.noteMaskedText(claim)
			}
		}
	}
	for _, p := range programs {
		index.add(p)
	}
	return index.byKey
}

// The kinds of key. That of a whole command has no prefix.
const (
	programKey = "\x00program "
	searchKey  = "\x00search "
)

// keysOf returns the keys of the launches that a claim may be about.
func (a *Audit) keysOf(claim *Claim) []string {
	var keys []string
	switch target := claim.Target; {
	case target == "":
	case claim.Action == event.ActionSearch && claim.Log.Agent:
		keys = append(keys, searchKey+target)
	case claim.Action != event.ActionExec:
	case claim.Log.Agent || strings.ContainsAny(target, " \t\n;|&<>"):
		keys = append(keys, shell.Key(target))
	case strings.Contains(target, "/"):
		keys = append(keys, programKey+a.absolute(target))
	default:
		keys = append(keys, programKey+target)
	}
	for _, command := range claim.Commands {
		keys = append(keys, shell.Key(command))
	}
	return keys
}

func (index *commandIndex) isLogged(key string) bool {
	_, ok := index.byKey[key]
	return ok
}

// keysOfExec returns those of an exec's keys that some claim has.
func (index *commandIndex) keysOfExec(at *layer) []string {
	if len(index.byKey) == 0 {
		return nil
	}
	keys := []string{at.key, programKey + at.Path, programKey + at.Given, programKey + path.Base(at.Spelled())}
	if at.wrapper != bare && index.mayBeLogged(at.whole) {
		keys = append(keys, shell.Key(at.whole))
	}
	if asked := agents.WithoutAdditions(index.additions, at.text); asked != at.text {
		keys = append(keys, shell.Key(asked))
	}
	if argv := at.Argv; len(argv) > 0 {
		for _, name := range slices.Compact([]string{path.Base(argv[0]), argv[0], at.Spelled()}) {
			keys = append(keys, index.keyOfArguments(slices.Concat([]string{name}, argv[1:]), at))
		}
		if isSearch(argv) {
			for _, arg := range argv[1:] {
				keys = append(keys, searchKey+arg)
			}
		}
	}
	keys = filter(keys, index.isLogged)
	slices.Sort(keys)
	return slices.Compact(keys)
}

func isSearch(argv []string) bool {
	program := path.Base(argv[0])
	isGitGrep := program == "git" && slices.Contains(argv, "grep")
	return program == "rg" || program == "grep" || isGitGrep
}

// keyOfArguments also finds the record of a log that joins arguments with spaces and
// quotes nothing. If that hides where a word ends, the layer notes it.
func (index *commandIndex) keyOfArguments(argv []string, at *layer) string {
	key, joined := programKey, strings.Join(argv, " ") // a key that no claim has
	if index.firstWords[firstWord(shell.Key(event.CommandLine(argv[:1])))] {
		key = shell.Key(event.CommandLine(argv))
	}
	if text, ok := index.maskedText[unmaskedOf(argv[0], at.Fingerprint)]; ok {
		joined = text
	}
	logged, ok := index.keyOfText[joined]
	if !ok || index.isLogged(key) {
		return key
	}
	if !slices.Equal(strings.Fields(strings.Join(argv, " ")), argv) {
		at.unquoted = joined
	}
	return logged
}

// mayBeLogged is false for a script that starts with a plain word, as `source` is, with which no key starts.
func (index *commandIndex) mayBeLogged(script string) bool {
	word := firstWord(script)
	isPlain := word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == ""
	return !isPlain || index.firstWords[word]
}

func firstWord(key string) string {
	word, _, _ := strings.Cut(key, " ")
	return word
}

// add makes an exec a new launch, a further layer of the launch that it runs in, or neither.
func (index *commandIndex) add(p *model.Program) {
	at, outer := &layer{Program: p}, index.layerOf(p.Parent)
	var isScript bool
	at.script, isScript = scriptOf(index.agents, p.Argv)
	at.key = shell.Key(at.text)
	keys := index.keysOfExec(at)
	if !isScript {
		at.text = event.CommandLine(p.Argv)
	}
	if p.Outcome != event.OK {
		if len(keys) > 0 {
			index.extend(index.begin("", outer), at, keys)
		}
		return
	}
	callID := index.newCallID(p)
	continues := isScript && outer != nil && callID == ""
	switch {
	case continues && outer.handsOnTo(at):
		index.extend(outer.launch, at, keys)
	case isScript, callID != "", len(keys) > 0:
		index.extend(index.begin(callID, outer), at, keys)
	default:
		at = outer
	}
	index.layers[p.Seq] = at
}

// newCallID passes over the id that acrec's own command inherits, which is that of whoever ran acrec.
func (index *commandIndex) newCallID(p *model.Program) string {
	switch {
	case p.Process.Parent == nil:
		return ""
	case p.Parent == nil:
		return index.agents.NewCallID(nil, p.IDs)
	}
	id := index.agents.NewCallID(p.Parent.IDs, p.IDs)
	// An inner acrec hands its id on through helpers that have no environment.
	for up := p.Parent; up != nil && id != ""; up = up.Parent {
		if up.IsAcrec() && index.agents.NewCallID(up.IDs, p.IDs) == "" {
			return ""
		}
	}
	return id
}

// handsOnTo reports whether the next exec is the same command, one wrapper further in.
func (at *layer) handsOnTo(next *layer) bool {
	switch onlyPrepares := !at.direct || at.preamble; {
	case at != at.launch.last():
		return false
	case at.launch.callID != "" && onlyPrepares:
		return true
	case at.whole == "":
		return false
	case at.key == next.key && !at.direct:
		return true
	}
	// An outer shell holds the whole wrapper, in one more layer of quotes.
	return next.wrapper == agentWrapper && !at.launch.isRoot() && strings.Contains(withoutQuotes(at.whole), withoutQuotes(next.whole))
}

func (index *commandIndex) begin(callID string, outer *layer) *launch {
	l := &launch{callID: callID}
	if outer != nil {
		l.within = outer.launch
		isCommand := l.within.logged || l.within.hasToolMark()
		l.nested = l.within.nested || isCommand && !l.within.isRoot()
	}
	index.launches = append(index.launches, l)
	return l
}

func (index *commandIndex) extend(l *launch, at *layer, keys []string) {
	const recent = 64 // a launch's layers follow closely on one another
	l.layers, at.launch = append(l.layers, at), l
	for _, key := range keys {
		if list := index.byKey[key]; !slices.Contains(list[max(0, len(list)-recent):], l) {
			index.byKey[key] = append(list, l)
		}
		l.logged = true
	}
}

// absolute resolves a path as a log gives it.
func (a *Audit) absolute(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join(a.model.Start.Home, rest)
	}
	if name = strings.TrimPrefix(name, "file://"); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(a.model.Start.Workspace, name)
}
