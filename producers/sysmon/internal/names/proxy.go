package names

import (
	"bytes"
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// HeadSize is how much of a request is needed to find its target.
const HeadSize = 512

// A Request asks an HTTP proxy to reach a host.
type Request struct {
	// Address is "name:port" or a numeric address, and Name is empty for the latter.
	Address, Name string
	// Tunnel tells CONNECT from a plain request with an absolute URL.
	Tunnel bool
}

// ParseRequest looks at the first bytes that a client sent. It returns nil if
// they are no request to a proxy, and then more says whether further bytes could make them one.
func ParseRequest(head []byte) (r *Request, more bool) {
	more = len(head) < HeadSize
	method, rest, found := strings.Cut(string(bytes.TrimLeft(head, "\r\n")), " ")
	if method = strings.ToUpper(method); len(method) > len("PROPPATCH") || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return nil, false
	}
	if !found {
		return nil, more
	}
	rest = strings.TrimLeft(rest, " ")
	tunnel, scheme := method == "CONNECT", "http://"
	if !tunnel {
		n := min(len(rest), len(scheme))
		if !strings.EqualFold(rest[:n], scheme[:n]) {
			return nil, false
		}
		rest = rest[n:]
	}
	end := strings.IndexAny(rest, " /?\r\n")
	if end < 0 {
		return nil, more
	}
	return newRequest(rest[:end], tunnel), false
}

func newRequest(authority string, tunnel bool) *Request {
	u, err := url.Parse("http://" + authority)
	if err != nil || u.Hostname() == "" {
		return nil
	}
	usual := "80"
	if tunnel {
		usual = "443"
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usual), 10, 16)
	if err != nil {
		return nil
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return &Request{Address: netip.AddrPortFrom(addr.Unmap().WithZone(""), uint16(port)).String(), Tunnel: tunnel}
	}
	name := canonical(u.Hostname())
	return &Request{Address: net.JoinHostPort(name, strconv.FormatUint(port, 10)), Name: name, Tunnel: tunnel}
}

// StatusSize is how much of a response holds its status.
const StatusSize = len("HTTP/1.1 200")

// ParseStatus returns the status of an HTTP response, or zero.
func ParseStatus(head []byte) int {
	if len(head) < StatusSize || !bytes.HasPrefix(head, []byte("HTTP/1.")) {
		return 0
	}
	status, _ := strconv.Atoi(string(head[StatusSize-3 : StatusSize]))
	return status
}
