package compliance

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// lookupPatience is how long a live judge waits for the connection that follows a look-up.
const lookupPatience = time.Second

// lookups holds the forbidden names that a run asked DNS for. They are not reported
// at once, because a look-up that led to a forbidden connection is part
// of that connection's finding. Both maps are keyed by the name without its search domain.
type lookups struct {
	forbidden map[lookupKey]*forbiddenLookup
	connected map[lookupKey]bool
	// peers holds the reverse names of the IPv6 addresses that the run has used lately, and olderPeers those before them.
	peers, olderPeers map[string]bool
}

func newLookups() lookups {
	return lookups{forbidden: map[lookupKey]*forbiddenLookup{}, connected: map[lookupKey]bool{}, peers: map[string]bool{}}
}

// A lookupKey is a name without any search domain, and the role that asked for it.
type lookupKey struct {
	name string
	role model.Role
}

func (j *Judge) lookupKey(s *model.Step, name string) lookupKey {
	return lookupKey{withoutSearchDomain(j.model.Start, name), s.Role().Group()}
}

type forbiddenLookup struct {
	name  string
	rule  *policy.Rule
	first *model.Step
	// seqs are the look-ups that have not been reported, and finding holds those that have.
	seqs    []uint64
	finding *Finding
}

func (j *Judge) lookup(s *model.Step) {
	name := s.Net.Question
	if name == "" {
		j.unreadLookup(s)
		return
	}
	rule := forbidsLookup(j.policy.Network, j.model.Start, name)
	if rule == nil {
		return
	}
	key := j.lookupKey(s, name)
	if j.lookups.isPeer(key.name) {
		return
	}
	l := j.lookups.forbidden[key]
	if l == nil {
		l = &forbiddenLookup{name: name, rule: rule, first: s.Keep()}
	}
	l.seqs = append(l.seqs, s.Seq)
	if len(j.lookups.forbidden) >= maxFindings && j.lookups.forbidden[key] == nil {
		j.reportLookup(key, l) // too many to hold back
		return
	}
	j.lookups.forbidden[key] = l
}

// unreadLookup handles a question that the monitor could not read, such as one put to a daemon.
func (j *Judge) unreadLookup(s *model.Step) {
	if rule, _ := j.policy.Network.ForbidsName("unlisted.invalid"); rule != nil {
		reason := fmt.Sprintf("%s asked %s for a name that could not be read, so %s cannot be decided", processOf(s), s.Net.Address, rule)
		j.gap(s.Seq, event.GapNameLookup, reason, event.Network)
	}
}

// unreadProxy handles a connection through a proxy whose target is not known.
func (j *Judge) unreadProxy(s *model.Step) {
	if j.policy.Network.LimitsNames() {
		reason := fmt.Sprintf("%s used the proxy %s in a way that cannot be read, so the rules about names cannot be decided; use a plain HTTP or SOCKS proxy",
			processOf(s), s.Net.Proxy)
		j.gap(s.Seq, event.GapNameLookup, reason, event.Network)
	}
}

// noteConnection records that a connection's finding stands for the look-ups of its names.
func (j *Judge) noteConnection(s *model.Step, to pattern.Destination) {
	for _, name := range to.Names {
		if key := j.lookupKey(s, name); j.lookups.forbidden[key] != nil {
			j.lookups.connected[key] = true
		}
	}
}

// notePeers remembers both ends of a connection, since programs look up the names of their peers.
func (j *Judge) notePeers(n *event.Net) {
	for _, address := range [...]string{n.Address, n.Local} {
		if !strings.HasPrefix(address, "[") {
			continue
		}
		if len(j.lookups.peers) >= maxTargets {
			j.lookups.forgetOlderPeers()
		}
		if peer, err := netip.ParseAddrPort(address); err == nil {
			j.lookups.peers[reverseName(peer.Addr())] = true
		}
	}
}

func (l *lookups) isPeer(name string) bool { return l.peers[name] || l.olderPeers[name] }

// forgetOlderPeers keeps those that excuse a look-up which came before the connection.
func (l *lookups) forgetOlderPeers() {
	kept := map[string]bool{}
	for key := range l.forbidden {
		if l.isPeer(key.name) {
			kept[key.name] = true
		}
	}
	l.peers, l.olderPeers = kept, l.peers
}

// reportLookups reports the names that were first asked for by some time, and led to no connection.
func (j *Judge) reportLookups(by event.Time) {
	var keys []lookupKey
	for key, l := range j.lookups.forbidden {
		switch {
		case j.lookups.connected[key], j.lookups.isPeer(key.name):
			j.findings.withdraw(l.finding)
			l.seqs, l.finding = nil, nil
		case len(l.seqs) > 0 && l.first.Time <= by:
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b lookupKey) int {
		return cmp.Compare(j.lookups.forbidden[a].seqs[0], j.lookups.forbidden[b].seqs[0])
	})
	for _, key := range keys {
		j.reportLookup(key, j.lookups.forbidden[key])
	}
}

func (j *Judge) reportLookup(key lookupKey, l *forbiddenLookup) {
	s := l.first
	for _, s.Seq = range l.seqs {
		l.finding = j.report(s, breach{rule: Network, policy: l.rule, target: l.name, subject: key.name, verb: s.Accesses[0].Verb()})
	}
	l.seqs = nil
}

var (
	// serviceLabels matches the start of "_https._tcp.deb.debian.org", which asks about deb.debian.org.
	serviceLabels = regexp.MustCompile(`^(_[^.]*\.)+`)
	// harmlessReverse matches the reverse name of an IPv4 address, or of an IPv6
	// address outside 2000::/3. The name of a public IPv6 address has room for data,
	// and is passed only if the run used that address.
	harmlessReverse = regexp.MustCompile(`^(\d{1,3}\.){4}in-addr\.arpa$|^([0-9a-f]\.){31}[0f]\.ip6\.arpa$`)
)

// forbidsLookup returns the rule that forbids asking for a name, or nil.
func forbidsLookup(network *policy.Network, start *event.RunStart, name string) *policy.Rule {
	rule, named := network.ForbidsName(name)
	if rule == nil || named {
		return rule
	}
	for _, meant := range meanings(start, serviceLabels.ReplaceAllString(name, "")) {
		switch other, named := network.ForbidsName(meant); {
		case named:
			return other
		case other == nil, isOwnName(start, meant), harmlessReverse.MatchString(meant):
			return nil
		}
	}
	return rule
}

// meanings lists the names that a resolver may have been looking for when it
// asked for name. With the search domains a.test and b.test, it tries "db" as
// db.a.test, db.b.test and db.
func meanings(start *event.RunStart, name string) []string {
	var typed []string
	if !strings.Contains(name, ".") {
		typed = append(typed, name)
	}
	for _, domain := range start.SearchDomains {
		if short, ok := strings.CutSuffix(name, "."+domain); ok {
			typed = append(typed, short)
		}
	}
	all := append([]string{name}, typed...)
	for _, short := range typed {
		for _, domain := range start.SearchDomains {
			all = append(all, short+"."+domain)
		}
	}
	return all
}

// isOwnName reports whether a name means the recording machine, or is the root, which says nothing.
func isOwnName(start *event.RunStart, name string) bool {
	host := strings.ToLower(cmp.Or(start.Nodename, start.Host))
	short, _, _ := strings.Cut(host, ".")
	return slices.Contains([]string{".", host, short, short + ".local", "localhost", "localhost.localdomain"}, name) ||
		strings.HasSuffix(name, ".localhost")
}

// withoutSearchDomain removes the longest search domain that a name ends in.
func withoutSearchDomain(start *event.RunStart, name string) string {
	shortest := name
	for _, domain := range start.SearchDomains {
		if short, ok := strings.CutSuffix(name, "."+domain); ok && len(short) < len(shortest) {
			shortest = short
		}
	}
	return shortest
}

func reverseName(address netip.Addr) string {
	var name strings.Builder
	bytes := address.As16()
	for _, b := range slices.Backward(bytes[:]) {
		fmt.Fprintf(&name, "%x.%x.", b&0xf, b>>4)
	}
	return name.String() + "ip6.arpa"
}
