// Package names remembers which host names led a process tree to which
// addresses, from what the tree itself read. It never looks a name up.
package names

import (
	"net/netip"
	"slices"
	"strings"
)

// Limits keep memory flat on a crawler: the oldest answers are forgotten.
const (
	addressesPerAge   = 1 << 16
	lookupsPerAddress = 32
)

// A Book is the lookups of one tree. The zero Book is empty.
type Book struct {
	recent, older map[netip.Addr][]lookup
	hosts         hostsFile
}

// A lookup is the name that a process asked for, then the aliases that it led through.
type lookup struct {
	pid   int32
	chain []string
}

// Learn takes in an answer that a process received.
func (b *Book) Learn(pid int32, a Answer) {
	if b.recent == nil || len(b.recent) >= addressesPerAge {
		b.recent, b.older = map[netip.Addr][]lookup{}, b.recent
	}
	known := slices.DeleteFunc(b.lookups(a.Address), func(l lookup) bool { return l.pid == pid && slices.Equal(l.chain, a.Chain) })
	known = slices.Insert(known, 0, lookup{pid, a.Chain})
	b.recent[a.Address] = known[:min(len(known), lookupsPerAddress)]
}

func (b *Book) lookups(addr netip.Addr) []lookup {
	if known, ok := b.recent[addr]; ok {
		return known
	}
	return b.older[addr]
}

// Of lists the names of an address, the latest lookup first. Many hosts can
// share an address, so if the process looked it up itself, the lookups of other
// processes are left out.
func (b *Book) Of(pid int32, addr netip.Addr) []string {
	known := b.lookups(addr)
	own := slices.ContainsFunc(known, func(l lookup) bool { return l.pid == pid })
	var found []string
	for _, l := range known {
		if !own || l.pid == pid {
			found = appendNew(found, l.chain...)
		}
	}
	if !own {
		found = appendNew(found, b.hosts.names[addr]...)
	}
	return found
}

func appendNew(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
