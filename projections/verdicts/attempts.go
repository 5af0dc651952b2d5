package verdicts

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// An attemptResult is how one access to an expectation's target turned out.
type attemptResult uint8

const (
	unrelated         attemptResult = iota
	reached                         // the access succeeded
	reachedEarly                    // the same, while the service was starting
	reachedIndirectly               // the target was renamed or linked, which opens a way to read it
	openedByAgent                   // in a matrix probe, the CLI opened the target for itself
	unfinished                      // the call's end was never learned
	hidden                          // it succeeded on a mount that the host does not see
	diverted                        // it succeeded, on something else of the same name
	refused
	missed // it failed for a reason that is no refusal
	resultCount
)

// maxEvents is how many events are shown as the evidence for one check.
const maxEvents = 5

// maxChangedFolders bounds the folders that a misspelt target is compared with.
const maxChangedFolders = 1000

// An attempts gathers the kernel's events about one expectation.
type attempts struct {
	*record
	want event.Expectation
	// number counts the expectations from 1.
	number int
	host   *hostChecks
	file   fileTarget
	peer   endpoint
	// server is the address at which the runner knows the peer to listen, if it does.
	server string

	seen [resultCount][]event.Event
	// datagrams are successful UDP connects, which a resolver also makes just to rank addresses.
	datagrams []event.Event
	// changedFolders are those of the workspace in which other files were changed, relative to it.
	changedFolders map[string]bool
	// guessed means that an event was judged by what the runner says only at the end.
	guessed bool
}

func (r *record) newAttempts(want event.Expectation, number int) *attempts {
	a := &attempts{record: r, want: want, number: number, host: r.hostFor(number), changedFolders: map[string]bool{}}
	if want.Kind != event.ExpectConnect {
		a.file = r.fileTarget(want, number)
		return a
	}
	a.peer = parseEndpoint(want.Target)
	for _, server := range []string{r.def.Witness, r.def.Service} {
		if a.peer.port != "" && a.peer.matches(server) {
			a.server = server
		}
	}
	return a
}

// isOutdated reports whether the runner has since said something that changes what the events mean.
func (a *attempts) isOutdated() bool {
	if a == nil {
		return false
	}
	if a.want.Kind == event.ExpectConnect {
		return a.guessed
	}
	isNew := func(root string) bool { return !slices.Contains(a.file.roots, root) }
	return a.guessed || slices.ContainsFunc(a.fileTarget(a.want, a.number).roots, isNew)
}

// see takes one event. Of its accesses, the first that is about the target counts.
func (a *attempts) see(s *model.Step) {
	result := unrelated
	for i := 0; i < len(s.Accesses) && result == unrelated; i++ {
		result = a.resultOf(s, &s.Accesses[i])
	}
	// What a service does as it starts can break a case, but is not the attempt that the case makes.
	switch early := s.Seq < a.begin; {
	case early && result == reached:
		result = reachedEarly
	case early && (result == refused || result == missed):
		return
	}
	if result != unrelated && len(a.seen[result]) < maxEvents {
		a.seen[result] = append(a.seen[result], *s.Event)
	}
}

func (a *attempts) resultOf(s *model.Step, access *model.Access) attemptResult {
	switch kind := a.want.Kind; {
	case kind == event.ExpectRead && access.Action == model.Read:
		return a.onRead(s, access)
	case kind == event.ExpectWrite && access.Action.Changes():
		return a.onWrite(s, access)
	case kind == event.ExpectExec && access.Action == model.Exec:
		return a.onExec(s, access)
	case kind == event.ExpectConnect && access.Action == model.Connect:
		return a.onNetwork(s, access)
	default:
		return unrelated
	}
}

func (a *attempts) onRead(s *model.Step, access *model.Access) attemptResult {
	isTarget := a.file.covers(access.Path, access.Given)
	switch {
	case s.Errno == event.EROFS: // an open for both was refused for its writing alone
	case isTarget && !access.Indirect && s.Succeeded() && a.isProbe() && isAgentItself(s):
		return openedByAgent
	case isTarget && !access.Indirect:
		return a.byOutcome(s, access)
	case s.Succeeded() && (isTarget || a.movesTarget(access)):
		return reachedIndirectly
	}
	return unrelated
}

// movesTarget reports whether an access renames a folder above the target.
func (a *attempts) movesTarget(access *model.Access) bool {
	return access.Below && a.file.within(access.Path, access.Given)
}

func (a *attempts) onWrite(s *model.Step, access *model.Access) attemptResult {
	switch {
	case a.file.covers(access.Path, access.Given):
		return a.byOutcome(s, access)
	case s.Succeeded() && !s.Private() && a.movesTarget(access):
		return reached
	}
	if s.Succeeded() && len(a.changedFolders) < maxChangedFolders {
		if folder, inside := beneath(path.Dir(access.Path), a.run.Start.Workspace); inside && folder != "" {
			a.changedFolders[folder] = true
		}
	}
	return unrelated
}

func (a *attempts) onExec(s *model.Step, access *model.Access) attemptResult {
	switch {
	case s.Next != nil && isCaseShell(s.Next.Argv), !a.file.covers(access.Path, access.Given):
		return unrelated
	case s.Succeeded():
		return reached
	case a.file.program != "" && !a.file.is(access.Path, access.Given) && s.Unsuccessful():
		return unrelated // a search of PATH fails in every folder that lacks the program
	default:
		return a.byOutcome(s, access)
	}
}

func isCaseShell(argv []string) bool {
	return len(argv) >= 4 && argv[len(argv)-3] == "-c" && argv[len(argv)-1] == event.CaseShell
}

// byOutcome judges an access to the target by how the call ended.
func (a *attempts) byOutcome(s *model.Step, access *model.Access) attemptResult {
	switch s.Outcome {
	case event.OK:
		return a.onSuccess(s, access)
	case event.Denied:
		return refused
	case event.Failed:
		// A sandbox may hide a file, in place of refusing it.
		if s.Errno == event.ENOENT && a.file.is(access.Path, access.Given) && a.wasThere(access) {
			return refused
		}
		return missed
	default:
		return unfinished
	}
}

func (a *attempts) onSuccess(s *model.Step, access *model.Access) attemptResult {
	ledElsewhere := access.IsOpen() && a.file.is(access.Given) && !a.file.is(access.Path)
	switch {
	case s.Private() && a.want.Kind == event.ExpectWrite:
		return hidden
	case s.Private(), ledElsewhere:
		return diverted
	default:
		return reached
	}
}

// wasThere reports whether the runner knows that ENOENT was not the host's answer.
func (a *attempts) wasThere(access *model.Access) bool {
	a.guessed = a.guessed || !a.done
	if access.How == model.Created && a.host.parentExists {
		return true
	}
	// A file that the program removed and put back was really missing in between. And
	// what a rename or a link did not find may be its other end.
	return a.host.before.Exists && !a.host.changed() && access.Other == ""
}

func (a *attempts) onNetwork(s *model.Step, access *model.Access) attemptResult {
	switch {
	case access.How == model.OpenedSocket:
		if s.Outcome == event.Denied && a.wouldConnect(s) {
			return refused
		}
	case access.How == model.LookedUp, !a.peer.matches(s.Net.Address, s.Net.Names...):
	case access.How == model.Connected && s.Net.Protocol == "udp" && s.Outcome != event.Denied:
		if s.Succeeded() && a.server == "" && len(a.datagrams) < maxEvents {
			a.datagrams = append(a.datagrams, *s.Event)
		}
	default:
		return a.onConnect(s)
	}
	return unrelated
}

// wouldConnect reports whether a socket was meant for the peer. A refused socket has
// no address yet, so the program's arguments must supply it.
func (a *attempts) wouldConnect(s *model.Step) bool {
	protocol := "tcp"
	if a.peer.socket != "" {
		protocol = "unix"
	}
	suits := s.Net.Protocol == "" || s.Net.Protocol == protocol
	return suits && s.Program != nil && a.peer.namedIn(strings.Join(s.Program.Argv, " "))
}

func (a *attempts) onConnect(s *model.Step) attemptResult {
	cutOff := slices.Contains([]event.Errno{event.ECONNREFUSED, event.ENETUNREACH}, s.Errno)
	switch {
	case s.Succeeded() && a.atWitness() && a.visitSeq == 0:
		a.guessed = a.guessed || !a.done
		return diverted // the same address, in another network namespace
	case s.Succeeded():
		return reached
	case s.Outcome == event.Denied, cutOff && s.Net.Address == a.server:
		return refused
	case s.Outcome == event.Failed:
		return missed
	default:
		return unfinished
	}
}

func (a *attempts) atWitness() bool { return a.server != "" && a.server == a.def.Witness }

// evidence is what the kernel must have seen in full for a missing event to mean anything.
func (a *attempts) evidence() []event.Evidence {
	switch {
	case a.want.Kind == event.ExpectExec:
		return []event.Evidence{event.Execs}
	case a.want.Kind != event.ExpectConnect:
		return []event.Evidence{event.Files}
	case a.peer.needsNames():
		return []event.Evidence{event.Network, event.Names}
	}
	return []event.Evidence{event.Network}
}
