// Package served lets one recording tell all others which addresses its survivors
// listen on, so that a run which hands them work can report it.
//
// Each address is announced by holding an abstract Unix socket that is named after it.
// That takes no shared folder, goes when its holder does, and reaches exactly as far
// as loopback: across users and stores, within one network namespace.
package served

import (
	"crypto/sha256"
	"fmt"
	"net"
	"strconv"
	"sync"
)

// An Address is where a server listens: a TCP port, or a Unix socket as an event names it.
type Address string

// Port is the Address of a TCP port.
func Port(port uint16) Address { return Address("tcp:" + strconv.Itoa(int(port))) }

// Socket is the Address of a Unix socket.
func Socket(path string) Address { return Address("unix:" + path) }

func (a Address) announcement() *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: fmt.Sprintf("@acrec-survivor-%x", sha256.Sum256([]byte(a)))}
}

// BySurvivor reports whether some recording has announced the address.
func (a Address) BySurvivor() bool {
	conn, err := net.DialUnix("unixgram", nil, a.announcement())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Announcements holds the addresses that this process has announced.
type Announcements struct {
	mu   sync.Mutex
	held map[Address]*net.UnixConn
}

// maxAnnounced keeps a survivor from using up the recorder's descriptors.
const maxAnnounced = 256

// Add announces an address.
func (a *Announcements) Add(address Address) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held[address] != nil || len(a.held) >= maxAnnounced {
		return
	}
	conn, err := net.ListenUnixgram("unixgram", address.announcement())
	if err != nil {
		return // another recording has announced it
	}
	if a.held == nil {
		a.held = map[Address]*net.UnixConn{}
	}
	a.held[address] = conn
}

// Set announces these addresses, and no others.
func (a *Announcements) Set(addresses map[Address]bool) {
	a.mu.Lock()
	for address, conn := range a.held {
		if !addresses[address] {
			conn.Close()
			delete(a.held, address)
		}
	}
	a.mu.Unlock()
	for address := range addresses {
		a.Add(address)
	}
}
