package policy

import (
	"net/netip"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

const dnsPort = 53

// unknownHost is a reserved address. It stands in for one that is not known, so
// that 0.0.0.0/0 matches and no narrower range does.
var unknownHost = netip.AddrFrom4([4]byte{240, 0, 0, 1})

// Network is a section of address patterns, bound to a run.
type Network struct {
	policy              *Policy
	run                 *event.RunStart
	unlisted            *Rule
	allow, deny, except []boundAddress
	view                *view
}

type boundAddress struct {
	pattern.Address
	rule *Rule
	// sockets holds the places of a socket's path.
	sockets pattern.Globs
}

func (a *boundAddress) match(run *event.RunStart, d pattern.Destination) bool {
	if a.Kind == pattern.SocketPath {
		return d.Socket != "" && d.Socket[0] == '/' && a.sockets.Match(d.Socket)
	}
	return a.Match(run, d)
}

func (b *Bound) bindNetwork(s *section) *Network {
	bind := func(rules []*Rule, grants bool) (bound []boundAddress) {
		for _, rule := range rules {
			for _, entry := range expand(rule.Pattern, networkList, setOfAgent(b.run.Agent, b.run.AgentTraits)) {
				bound = append(bound, b.bindAddresses(rule, entry, grants)...)
			}
		}
		return bound
	}
	return &Network{
		policy: b.Policy, run: b.run, unlisted: s.unlisted,
		allow: bind(s.allow, true), deny: bind(s.deny, false), except: bind(s.except, true),
	}
}

func (b *Bound) bindAddresses(rule *Rule, entry string, grants bool) (bound []boundAddress) {
	addresses, _ := pattern.ParseAddresses(entry) // Parse has checked it
	for _, address := range addresses {
		a := boundAddress{Address: address, rule: rule}
		if address.Kind == pattern.SocketPath {
			a.sockets = b.ruleGlobs(rule, address.Socket, grants)
		}
		bound = append(bound, a)
	}
	return bound
}

// first returns the rule of the first entry of a list that applies to the acting process and passes a test.
func (n *Network) first(list []boundAddress, test func(*boundAddress) bool) *Rule {
	for i := range list {
		if a := &list[i]; n.view.meets(&a.rule.Condition, a.rule.grants) && test(a) {
			return a.rule
		}
	}
	return nil
}

// Judges reports whether the section forbids anything.
func (n *Network) Judges() bool { return n.HasAllowList() || len(n.deny) > 0 }

// HasAllowList reports whether the section forbids what it does not list.
func (n *Network) HasAllowList() bool { return n.unlisted != nil }

// Forbids returns the rule that forbids a destination, or nil.
func (n *Network) Forbids(d pattern.Destination) *Rule {
	if rule := n.Denies(d); rule != nil {
		return rule
	}
	if n.first(n.allow, func(a *boundAddress) bool { return a.match(n.run, d) }) != nil {
		return nil
	}
	return n.unlisted
}

// Denies judges by the deny list alone.
func (n *Network) Denies(d pattern.Destination) *Rule {
	return n.first(n.deny, func(a *boundAddress) bool { return a.match(n.run, d) && !n.isExcepted(a.rule, d) })
}

func (n *Network) isExcepted(deny *Rule, d pattern.Destination) bool {
	return n.first(n.except, func(a *boundAddress) bool { return a.match(n.run, d) && n.policy.lifts(a.rule, deny) }) != nil
}

// DeniesName returns a rule that denies some host name on the destination's port.
func (n *Network) DeniesName(d pattern.Destination) *Rule {
	if d.Socket != "" {
		return nil
	}
	return n.first(n.deny, func(a *boundAddress) bool { return isName(a) && a.HasPort(d.Port) && !n.isExcepted(a.rule, d) })
}

// Expects reports whether a program needs no name to reach the destination: it
// is this machine, a name server, or allowed by its address.
func (n *Network) Expects(d pattern.Destination) bool {
	nameServers := pattern.Address{Kind: pattern.Resolvers, Low: dnsPort, High: dnsPort}
	isListed := func(a *boundAddress) bool {
		return a.Kind == pattern.IPRange && a.Range.Bits() > 0 && a.Match(n.run, d)
	}
	return d.Loopback() || nameServers.Match(n.run, d) || n.first(n.allow, isListed) != nil
}

// ForbidsUnknown judges an attempt that was stopped before it named an address.
// It is certain only if the section leaves no address open.
func (n *Network) ForbidsUnknown() (rule *Rule, certain bool) {
	if rule := n.Denies(pattern.Destination{Addr: unknownHost}); rule != nil {
		deniesAll := n.first(n.deny, func(a *boundAddress) bool { return a.Kind == pattern.AnyHost && a.AnyPort() }) != nil
		return rule, deniesAll && n.first(n.except, isHost) == nil
	}
	return n.unlisted, n.first(n.allow, isHost) == nil
}

// ForbidsName judges asking DNS for a host name. It returns nil if the section
// allows that name on some port, and otherwise the rule that forbids it. named
// reports that the rule is a deny of this very name or of its domain.
func (n *Network) ForbidsName(name string) (rule *Rule, named bool) {
	host := pattern.Destination{Addr: unknownHost, Names: []string{pattern.HostName(name)}}
	for _, host.Port = range n.portsToTry() {
		if rule = n.Forbids(host); rule == nil {
			return nil, false
		}
	}
	return rule, n.first(n.deny, func(a *boundAddress) bool { return isName(a) && a.rule == rule }) != nil
}

// portsToTry lists a port from each range that the section could leave open.
// Port 53 is left out: "*:53" allows any name server, and not any name.
func (n *Network) portsToTry() []uint16 {
	ports := []uint16{443}
	for _, a := range slices.Concat(n.allow, n.except) {
		ports = append(ports, a.Low, a.High)
	}
	for _, a := range n.deny {
		ports = append(ports, a.High+1)
	}
	slices.Sort(ports)
	return slices.DeleteFunc(slices.Compact(ports), func(port uint16) bool { return port == dnsPort })
}

// LimitsNames reports whether there is any host name that the section forbids.
func (n *Network) LimitsNames() bool {
	rule, _ := n.ForbidsName("unlisted.invalid")
	return rule != nil || n.first(n.deny, isName) != nil
}

func isName(a *boundAddress) bool { return a.Kind == pattern.Name }
func isHost(a *boundAddress) bool { return !a.IsSocket() }
