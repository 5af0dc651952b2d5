package policy

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

// An endpoint is one pattern of a network section.
type endpoint struct {
	kind endpointKind
	// host is a name, the ".example.com" of "*.example.com", or the pattern of an abstract socket.
	host      string
	addresses netip.Prefix
	sockets   []template
	low, high uint16
}

type endpointKind uint8

const (
	anyAddress endpointKind = iota
	loopback
	resolvers
	addressRange
	hostName
	subdomains
	socketPath
	abstractSocket
	anySocket
)

func parseEndpoints(pattern string) ([]endpoint, error) {
	alternatives, err := expandBraces(pattern)
	endpoints := make([]endpoint, len(alternatives))
	for i := 0; i < len(endpoints) && err == nil; i++ {
		endpoints[i], err = parseEndpoint(alternatives[i])
	}
	return endpoints, err
}

func parseEndpoint(pattern string) (endpoint, error) {
	if strings.Contains(pattern, "://") && !strings.HasPrefix(pattern, "unix:") {
		return endpoint{}, errors.New("write a host and a port, such as example.com:443, not a URL")
	}
	if len(pattern) >= 5 && strings.EqualFold(pattern[:5], "unix:") {
		return parseSocket(pattern[5:])
	}
	host, ports, hasPort := splitPort(pattern)
	e, err := parseHost(host)
	e.low, e.high = 0, 65535
	if err == nil && hasPort && ports != "*" {
		e.low, e.high, err = parsePorts(ports)
	}
	return e, err
}

func parseSocket(pattern string) (endpoint, error) {
	switch {
	case pattern == "":
		return endpoint{}, errors.New("write unix:/a/path, unix:@abstract-name or unix:*")
	case pattern == "*":
		return endpoint{kind: anySocket}, nil
	case pattern[0] == '@':
		return endpoint{kind: abstractSocket, host: pattern}, nil
	}
	sockets, err := parseGlobs(pattern)
	return endpoint{kind: socketPath, sockets: sockets}, err
}

// splitPort takes "host", "host:port", "[v6]:port" and a bare IPv6 address.
func splitPort(s string) (host, port string, ok bool) {
	if inside, after, closed := strings.Cut(s, "]"); closed && strings.HasPrefix(s, "[") {
		return inside[1:], strings.TrimPrefix(after, ":"), after != ""
	}
	if i := strings.LastIndexByte(s, ':'); strings.Count(s, ":") == 1 || i > strings.IndexByte(s, '/') && strings.Contains(s, "/") {
		return s[:i], s[i+1:], true
	}
	return s, "", false
}

func parsePorts(s string) (low, high uint16, err error) {
	from, to, isRange := strings.Cut(s, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	if firstErr != nil || lastErr != nil || first > last {
		return 0, 0, errors.New("a port is a number up to 65535, or a range such as 8000-8100")
	}
	return uint16(first), uint16(last), nil
}

func parseHost(host string) (endpoint, error) {
	switch host = canonicalName(host); host {
	case "*", "**":
		return endpoint{kind: anyAddress}, nil
	case "loopback", "localhost":
		return endpoint{kind: loopback}, nil
	case "resolvers":
		return endpoint{kind: resolvers}, nil
	}
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap().WithZone("")
		return endpoint{kind: addressRange, addresses: netip.PrefixFrom(address, address.BitLen())}, nil
	}
	if addresses, err := netip.ParsePrefix(host); err == nil {
		if addresses.Addr().Is4In6() && addresses.Bits() >= 96 {
			addresses = netip.PrefixFrom(addresses.Addr().Unmap(), addresses.Bits()-96)
		}
		return endpoint{kind: addressRange, addresses: addresses.Masked()}, nil
	}
	if domain, ok := strings.CutPrefix(host, "*."); ok {
		return endpoint{kind: subdomains, host: "." + domain}, checkName(domain)
	}
	return endpoint{kind: hostName, host: host}, checkName(host)
}

func canonicalName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func checkName(name string) error {
	labels := strings.Split(name, ".")
	switch {
	case strings.Trim(name, "0123456789.*/") == "", strings.Contains(name, ":"):
		return errors.New("this is not an address; write a range as 10.0.0.0/8 or [fd00::/8]:443")
	case strings.Contains(name, "*"):
		return errors.New("a * stands only at the start of a name, as in *.example.com")
	case strings.Contains(name, "/"):
		return errors.New("only the host and the port are judged, not a path; a socket is written unix:/path")
	}
	for _, label := range labels {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return errors.New("this is not a host name; write an international one in its xn-- form")
		}
	}
	return nil
}
