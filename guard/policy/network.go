package policy

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// Network is a section of address patterns, bound to a run.
type Network struct {
	unlisted            *Rule
	allow, deny, except endpoints
	resolvers           []netip.Addr
}

type endpoints struct {
	all     []boundEndpoint
	sockets globSet
}

type boundEndpoint struct {
	endpoint
	rule *Rule
}

// A Destination is where a connection or a datagram went.
type Destination struct {
	// Socket is the path or @name of a Unix socket.
	Socket string
	// Addr is not valid where only a proxy knew the address.
	Addr netip.Addr
	Port uint16
	// Names are in lower case, the one that the program asked for first.
	Names []string
}

// NewDestination reads the other end of a network event.
func NewDestination(n *event.Net) (d Destination, ok bool) {
	if socket, ok := strings.CutPrefix(n.Address, "unix:"); ok {
		if !strings.HasPrefix(socket, "@") {
			socket = Clean(socket)
		}
		return Destination{Socket: socket}, socket != ""
	}
	host, port, _ := splitPort(n.Address)
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		d.Port = uint16(number)
	}
	if address, err := netip.ParseAddr(host); err == nil {
		d.Addr = address.Unmap().WithZone("")
	} else if host != "" {
		d.Names = []string{canonicalName(host)}
	}
	for _, name := range n.Names {
		d.Names = append(d.Names, canonicalName(name))
	}
	return d, host != ""
}

// Loopback reports whether the destination is this machine. The kernel takes 0.0.0.0 to mean it.
func (d Destination) Loopback() bool {
	if !d.Addr.IsValid() {
		return slices.Contains(d.Names, "localhost")
	}
	return d.Addr.IsLoopback() || d.Addr.IsUnspecified()
}

func (b *Bound) bindNetwork(l list) *Network {
	n := &Network{unlisted: l.unlisted}
	b.addEndpoints(&n.allow, l.allow, permit)
	b.addEndpoints(&n.deny, l.deny, denyFolder)
	b.addEndpoints(&n.except, l.except, permit)
	for _, resolver := range b.run.Resolvers {
		if address, err := netip.ParseAddr(resolver); err == nil {
			n.resolvers = append(n.resolvers, address.Unmap().WithZone(""))
		}
	}
	return n
}

func (b *Bound) addEndpoints(to *endpoints, rules []*Rule, e effect) {
	for _, rule := range rules {
		for _, pattern := range expand(rule.Pattern, forNetwork, b.run.Agent) {
			parsed, _ := parseEndpoints(pattern) // Parse has checked it
			for _, one := range parsed {
				to.all = append(to.all, boundEndpoint{one, rule})
				b.addGlobs(&to.sockets, one.sockets, rule, e)
			}
		}
	}
}

// Judges reports whether the section forbids anything.
func (n *Network) Judges() bool { return n.unlisted != nil || len(n.deny.all) > 0 }

// Forbids returns the rule that forbids a destination, or nil.
func (n *Network) Forbids(d Destination) *Rule {
	if rule := n.Denies(d); rule != nil {
		return rule
	}
	if n.unlisted == nil || n.first(&n.allow, d) != nil {
		return nil
	}
	return n.unlisted
}

// Denies judges by the deny list alone.
func (n *Network) Denies(d Destination) *Rule {
	rule := n.first(&n.deny, d)
	if rule != nil && n.first(&n.except, d) != nil {
		return nil
	}
	return rule
}

// DeniesName returns a rule that denies some host name on the destination's port.
func (n *Network) DeniesName(d Destination) *Rule {
	if d.Socket != "" || n.first(&n.except, d) != nil {
		return nil
	}
	for _, e := range n.deny.all {
		if (e.kind == hostName || e.kind == subdomains) && e.low <= d.Port && d.Port <= e.high {
			return e.rule
		}
	}
	return nil
}

// Expects reports whether a program needs no name to reach the destination: it
// is this machine, a name server, or allowed by its address.
func (n *Network) Expects(d Destination) bool {
	return d.Loopback() || d.Port == 53 && slices.Contains(n.resolvers, d.Addr) ||
		slices.ContainsFunc(n.allow.all, func(e boundEndpoint) bool {
			return e.kind == addressRange && e.addresses.Bits() > 0 && n.matches(&e.endpoint, d)
		})
}

// ForbidsUnknown judges an attempt that was stopped before it named an address.
// It is certain only if the section leaves no address open.
func (n *Network) ForbidsUnknown() (rule *Rule, certain bool) {
	opens := func(e boundEndpoint) bool { return e.kind < socketPath }
	if rule := n.Denies(Destination{Addr: netip.AddrFrom4([4]byte{192, 0, 2, 1})}); rule != nil {
		all := slices.ContainsFunc(n.deny.all, func(e boundEndpoint) bool { return e.kind == anyAddress && e.low == 0 && e.high == 65535 })
		return rule, all && !slices.ContainsFunc(n.except.all, opens)
	}
	return n.unlisted, !slices.ContainsFunc(n.allow.all, opens)
}

func (n *Network) first(in *endpoints, d Destination) *Rule {
	for i := range in.all {
		if n.matches(&in.all[i].endpoint, d) {
			return in.all[i].rule
		}
	}
	return in.sockets.first(d.Socket)
}

func (n *Network) matches(e *endpoint, d Destination) bool {
	if d.Socket != "" {
		return e.kind == anySocket || e.kind == abstractSocket && matchText(e.host, d.Socket)
	}
	return e.low <= d.Port && d.Port <= e.high && n.matchesHost(e, d)
}

func (n *Network) matchesHost(e *endpoint, d Destination) bool {
	switch e.kind {
	case anyAddress:
		return true
	case loopback:
		return d.Loopback()
	case resolvers:
		return slices.Contains(n.resolvers, d.Addr)
	case addressRange:
		return e.addresses.Contains(d.Addr) || d.Addr.IsUnspecified() && e.addresses.Contains(ownAddress(d.Addr))
	case hostName:
		return slices.Contains(d.Names, e.host)
	case subdomains:
		return slices.ContainsFunc(d.Names, func(name string) bool { return strings.HasSuffix(name, e.host) })
	default:
		return false
	}
}

// ownAddress is where the kernel sends a connection to 0.0.0.0 or [::].
func ownAddress(unspecified netip.Addr) netip.Addr {
	if unspecified.Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}
