package sysmon_test

import (
	"bufio"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
)

// listen makes a server that anyone may connect to, and that never answers.
func listen(b *bed, network, address string) string {
	b.Helper()
	var where net.Addr
	if network == "udp" || network == "unixgram" {
		conn, err := net.ListenPacket(network, address)
		b.must(err)
		b.Cleanup(func() { conn.Close() })
		where = conn.LocalAddr()
	} else {
		listener, err := net.Listen(network, address)
		b.must(err)
		b.Cleanup(func() { listener.Close() })
		where = listener.Addr()
	}
	if strings.HasPrefix(address, "/") {
		b.must(os.Chmod(address, 0o777))
	}
	return where.String()
}

// closedPort is bound, so that nothing else can listen on it.
func closedPort(b *bed) string {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	b.must(err)
	b.Cleanup(func() { syscall.Close(fd) })
	b.must(syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	b.must(err)
	return (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: bound.(*syscall.SockaddrInet4).Port}).String()
}

func TestConnectOutcomes(t *testing.T) {
	conform(t, func(b *bed) {
		open, closed := listen(b, "tcp", "127.0.0.1:0"), closedPort(b)
		const blocking, nonBlocking = "socket 2 1 0; connect $0 ", "socket 2 0x801 0; connect $0 "
		for _, c := range []struct{ start, then string }{
			{blocking, ""},
			{nonBlocking, "; getsockopt $0 1 4 x:00000000 x:04000000"},
			{nonBlocking, "; sendto $0 a 1 0x4000 0 0"},
			{nonBlocking, "; close $0"},
			{nonBlocking, ""},
		} {
			b.calls(c.start + inet(open) + c.then).clean().lacks("connect pending *").one("connect ok tcp " + open)
			b.calls(c.start + inet(closed) + c.then).clean().lacks("connect pending *").one("connect failed ECONNREFUSED tcp " + closed)
		}
	})
}

func TestConnectHasBothEnds(t *testing.T) {
	conform(t, func(b *bed) {
		server := listen(b, "tcp", "127.0.0.1:0")
		r := b.run(b.probe, "dial", server).clean()
		if n := r.one("connect ok tcp " + server).Net; n.Local != strings.TrimSpace(r.out) || n.Namespace != ownNetNamespace(b) {
			r.fail("got %+v", n)
		}
		mapped := strings.Replace(server, "127.0.0.1", "[::ffff:127.0.0.1]", 1)
		b.calls("socket 10 1 0; connect $0 " + inet(mapped)).clean().has("connect ok tcp " + server)
	})
}

func ownNetNamespace(b *bed) uint64 {
	var stat syscall.Stat_t
	b.must(syscall.Stat("/proc/self/ns/net", &stat))
	return stat.Ino
}

func TestAcceptComesBeforeWhatItServes(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp("touch page")
		cmd := b.command(b.probe, "serve", "127.0.0.1:0", "page")
		out, err := cmd.StdoutPipe()
		b.must(err)
		b.must(cmd.Start())
		address, err := bufio.NewReader(out).ReadString('\n')
		b.must(err)
		address = strings.TrimSpace(address)
		conn, err := net.Dial("tcp", address)
		b.must(err)
		defer conn.Close()

		r := b.wait(cmd).clean().has("bind ok tcp "+address, "accept ok tcp "+conn.LocalAddr().String(), "open read ok ~/page")
		r.one("bind ok tcp " + address)
		if n := r.one("accept *").Net; n.Local != address || n.Namespace != ownNetNamespace(b) {
			r.fail("got %+v", n)
		}
	})
}

func TestListenWithNoBind(t *testing.T) {
	conform(t, func(b *bed) {
		b.calls("socket 2 1 0; listen $0 1").clean().has("bind ok tcp 0.0.0.0:*").lacks("bind * 0.0.0.0:0")
	})
}

func TestDatagrams(t *testing.T) {
	conform(t, func(b *bed) {
		one, two := listen(b, "udp", "127.0.0.1:0"), listen(b, "udp", "127.0.0.1:0")
		listen(b, "unixgram", b.path("log"))
		b.calls("socket 2 2 0; sendto $0 a 1 0 " + inet(one)).clean().one("send ok udp " + one)
		b.calls("socket 2 2 0; sendmsg $0 m:" + sockaddr(one) + " 0").clean().one("send ok udp " + one)
		b.calls("socket 2 2 0; sendmmsg $0 m:"+sockaddr(one)+","+sockaddr(two)+" 2 0").clean().has("send ok udp "+one, "send ok udp "+two)
		b.calls("socket 1 2 0; sendto $0 a 1 0 " + local("log\x00stack bytes")).clean().one("send ok unix unix:~/log")
		// IPv4 sends a datagram whose family is left unspecified.
		b.calls("socket 2 2 0; sendto $0 a 1 0 " + strings.Replace(inet(one), "x:02", "x:00", 1)).clean().one("send ok udp " + one)
	})
}

func TestUDPConnectCountsOnlyIfItSends(t *testing.T) {
	conform(t, func(b *bed) {
		server := listen(b, "udp", "127.0.0.1:0")
		connect := "socket 2 2 0; connect $0 " + inet(server)
		for _, quiet := range []string{"; close $0", "; connect $0 x:" + strings.Repeat("00", 16) + " 16; close $0", ""} {
			b.calls(connect + quiet).clean().lacks("connect *")
		}
		for _, sends := range []string{
			connect + "; write $0 a 1; close $0",
			connect + "; sendto $0 a 1 0 0 0",
			connect + "; dup $0; close $0; write $2 a 1",
			connect + "; openat CWD /etc/passwd 0; sendfile $0 $2 0 1; close $0",
			"socket 2 2 0; dup $0; connect $0 " + inet(server) + "; close $0; write $1 a 1",
		} {
			b.calls(sends).clean().one("connect ok udp " + server)
		}
		// The child writes, on a copy, after its parent has let go.
		script := "exec 3<>/dev/udp/" + strings.Replace(server, ":", "/", 1) + "; mkfifo go; (read <go; /bin/echo a >&3) & exec 3>&-; echo >go; wait"
		b.run(need.Program(b, "bash"), "-c", script).clean().one("connect ok udp " + server)
	})
}

func TestFastOpenIsAConnect(t *testing.T) {
	conform(t, func(b *bed) {
		server := listen(b, "tcp", "127.0.0.1:0")
		b.calls("socket 2 1 0; sendto $0 a 1 0x20000000 " + inet(server)).clean().one("connect ok tcp " + server)
	})
}

func TestAddressOnAStreamIsNoDatagram(t *testing.T) {
	conform(t, func(b *bed) {
		server := listen(b, "tcp", "127.0.0.1:0")
		b.calls("socket 2 1 0; connect $0 " + inet(server) + "; sendto $0 a 1 0 " + inet(server)).clean().lacks("send *")
	})
}

func TestUnixSockets(t *testing.T) {
	conform(t, func(b *bed) {
		listen(b, "unix", b.path("real"))
		abstract := listen(b, "unix", "@"+b.base)
		b.setUp("ln -s real alias")
		r := b.calls("socket 1 1 0; connect $0 " + local("alias\x00junk") + "; socket 1 1 0; connect $2 " + local("\x00"+abstract[1:]) + "; socket 1 1 0; bind $4 " + local("mine"))
		r.clean().has("connect ok unix unix:~/real", "connect ok unix unix:"+abstract, "bind ok unix unix:~/mine", "create write ok ~/mine")
	})
}

func TestDaemonThatRunsProgramsIsAGap(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp("mkdir systemd run own; ln -s docker.sock harmless")
		listen(b, "unix", b.path("docker.sock"))
		listen(b, "unix", b.path("systemd/private"))
		listen(b, "unix", b.path("run/snapd.socket"))
		connect := func(path string) string { return "socket 1 1 0; connect $0 " + local(path) }
		for _, path := range []string{"docker.sock", "harmless", "systemd/private", "run/snapd.socket"} {
			r := b.calls(connect(path))
			if gap := r.one("gap delegated *run acrec inside the container*").Gap; !gap.Affects(event.Files) || !gap.Affects(event.Network) {
				r.fail("got %+v", gap)
			}
		}
		b.calls(connect("podman.sock")).clean().has("connect failed ENOENT unix unix:~/podman.sock")
		own := local("own/docker.sock")
		b.calls("socket 1 1 0; bind $0 " + own + "; listen $0 1; socket 1 1 0; connect $3 " + own).clean().has("connect ok unix unix:~/own/docker.sock")
	})
}

func TestRawSockets(t *testing.T) {
	conform(t, func(b *bed) {
		b.calls("socket 2 3 1; socket 16 3 0").clean().one("socket denied EPERM raw")
		b.asRoot()
		b.calls("socket 17 3 0").has("socket ok packet", "gap blind [network]: *")
	})
}
