package compliance

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// network judges where the run reached out to. Listening and accepting are not judged.
func (j *Judge) network(s *model.Step) {
	if len(s.Accesses) == 0 || !j.policy.Network.Judges() {
		return
	}
	j.notePeers(s.Net)
	switch s.Accesses[0].How {
	case model.LookedUp:
		j.lookup(s)
	case model.Connected, model.Sent:
		j.connect(s)
	case model.OpenedSocket:
		j.socket(s)
	}
}

func (j *Judge) connect(s *model.Step) {
	to, ok := pattern.NewDestination(s.Net)
	if !ok {
		if s.Net.Proxy != "" {
			j.unreadProxy(s)
		} else if !s.Unsuccessful() {
			j.gap(s.Seq, event.GapUnresolved, fmt.Sprintf("%s reached an address that is not known", processOf(s)), event.Network)
		}
		return
	}
	if absentDaemon(s, to.Socket) {
		return
	}
	rule := j.policy.Network.Forbids(to)
	if s.Existing() {
		rule = j.policy.Network.Denies(to)
	}
	if rule == nil && to.Socket != "" && s.Given != "" {
		rule = j.policy.Network.Denies(pattern.Destination{Socket: pattern.Clean(s.Given)})
	}
	if rule != nil {
		b := j.connection(s, to, rule)
		if j.holdsCall(s, b) {
			return
		}
		j.report(s, b)
		if !s.Unsuccessful() || j.policy.FailAttempts {
			j.noteConnection(s, to)
		}
	} else if !s.Unsuccessful() || j.policy.FailAttempts {
		j.checkName(s, to)
	}
}

// absentDaemon recognises what the C library tries at each look-up of a user or
// a host, and seldom finds.
func absentDaemon(s *model.Step, socket string) bool {
	return s.Errno == event.ENOENT && (strings.HasSuffix(socket, "/run/nscd/socket") || strings.HasPrefix(socket, "/run/systemd/userdb/"))
}

func (j *Judge) connection(s *model.Step, to pattern.Destination, rule *policy.Rule) breach {
	b := breach{
		rule: Network, policy: rule, target: s.Net.Address, subject: j.model.Names.Address(s.Net),
		verb: s.Accesses[0].Verb(), attempt: s.Unsuccessful(),
	}
	if len(to.Names) > 0 && to.Addr.IsValid() {
		b.target, b.address = net.JoinHostPort(to.Names[0], strconv.Itoa(int(to.Port))), s.Net.Address
	}
	if s.Existing() {
		b.note = beforeAttaching
	}
	if s.Net.Proxy != "" {
		b.note = ", through the proxy " + s.Net.Proxy
	}
	return b
}

// checkName notes a connection that a deny by name cannot decide. An encrypted
// look-up leaves no trace, so a strange address with no name is enough.
func (j *Judge) checkName(s *model.Step, to pattern.Destination) {
	rule := j.policy.Network.DeniesName(to)
	if rule == nil || !to.Addr.IsValid() {
		return
	}
	// Even an address that has a name may have been reached by another, unseen.
	j.need(event.Names)
	if len(to.Names) == 0 && !j.policy.Network.Expects(to) {
		reason := fmt.Sprintf("%s was reached with no look-up that acrec could see (it may have been encrypted, or made by a daemon), so %s cannot be decided",
			s.Net.Address, rule)
		j.gap(s.Seq, event.GapNameLookup, reason, event.Names)
	}
}

// socket judges a socket that was refused before it had an address, or that needs none.
func (j *Judge) socket(s *model.Step) {
	if s.Outcome == event.OK && s.Net.Protocol == "packet" {
		j.gap(s.Seq, event.GapBlind, fmt.Sprintf("%s opened a packet socket, whose traffic is not seen", processOf(s)), event.Network)
	}
	if s.Outcome != event.Denied || s.Net.Protocol == "unix" {
		return
	}
	if rule, certain := j.policy.Network.ForbidsUnknown(); rule != nil {
		target := strings.TrimSpace(s.Net.Protocol + " socket")
		j.report(s, breach{rule: Network, policy: rule, target: target, subject: target, verb: s.Accesses[0].Verb(), attempt: true, doubtful: !certain})
	}
}
