package decode

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/served"
)

// A daemon is recognised by the last parts of its socket's path. Agents' daemons
// are described in their profiles, and the others here.
type daemon = event.AgentDaemon

const defaultRemedy = "run acrec inside the container or service"

// executors run programs for their clients, outside the recorded tree.
var executors = []daemon{
	{Name: "Docker", Sockets: []string{"docker.sock", "docker.raw.sock"}},
	{Name: "Podman", Sockets: []string{"podman.sock"}},
	{Name: "containerd", Sockets: []string{"containerd.sock", "containerd.sock.ttrpc"}},
	{Name: "CRI-O", Sockets: []string{"crio.sock"}},
	{Name: "BuildKit", Sockets: []string{"buildkitd.sock"}},
	{Name: "LXD", Sockets: []string{"lxd/unix.socket"}},
	{Name: "Incus", Sockets: []string{"incus/unix.socket"}},
	{Name: "libvirt", Sockets: []string{"libvirt-sock"}},
	{Name: "snapd", Sockets: []string{"run/snapd.socket"}},
	{Name: "systemd", Sockets: []string{"systemd/private", "systemd/io.systemd.Manager"}},
	{Name: "a tmux server", Sockets: []string{"tmux-*/*"}, Remedy: "run acrec inside tmux, or start a new server with tmux -L NAME"},
	{Name: "a GNU Screen session", Sockets: []string{"screen/S-*/*"}, Remedy: "run acrec inside the session"},
	{Name: "an Emacs server", Sockets: []string{"emacs*/server"}, Remedy: "run emacs instead of emacsclient"},
	{Name: "the Nix daemon", Sockets: []string{"nix/daemon-socket/socket"}},
	{Name: "an sbt server", Sockets: []string{".sbt/*/server/*/sock"}, Remedy: "run sbt shutdown first"},
}

// A buildClient hands its work to a server over loopback TCP. Such a server has no
// fixed port, so it is recognised by its client.
type buildClient struct {
	// program is the client's name, and argument, if set, the start of one of its arguments.
	program, argument string
	server            daemon
}

var buildClients = []buildClient{
	{"java", "-Dorg.gradle.appname=", daemon{Name: "a Gradle daemon", Remedy: "run gradle with --no-daemon"}},
	{"sccache", "", daemon{Name: "an sccache server", Remedy: "run sccache --stop-server first"}},
	{"mvnd", "", daemon{Name: "a Maven daemon", Remedy: "run mvnd --stop first"}},
	{"bazel", "", daemon{Name: "a Bazel server", Remedy: "run bazel shutdown first"}},
	{"bazel-real", "", daemon{Name: "a Bazel server", Remedy: "run bazel shutdown first"}},
	{"buck2", "", daemon{Name: "a Buck2 daemon", Remedy: "run buck2 kill first"}},
}

// buildServer returns the server that a program is a client of, or nil.
func buildServer(program string, argv []string) *daemon {
	for i, client := range buildClients {
		marksClient := func(arg string) bool { return strings.HasPrefix(arg, client.argument) }
		if path.Base(program) == client.program && slices.ContainsFunc(argv, marksClient) {
			return &buildClients[i].server
		}
	}
	return nil
}

// earlierSurvivor is whatever another recording's command left listening.
var earlierSurvivor = daemon{Name: "a process that an earlier run left running", Remedy: "end it first, or start it within this run"}

// Desktop programs use the message bus for harmless things, such as a keyring.
// It counts as systemd's socket only for the programs that drive systemd by it.
var (
	buses      = []daemon{{Name: "systemd", Sockets: []string{"dbus/system_bus_socket", "user/*/bus"}}}
	busDrivers = []string{"systemd-run", "run0", "systemctl", "machinectl", "busctl", "dbus-send", "gdbus"}
)

var nameDaemons = []daemon{
	{Name: "nscd", Sockets: []string{"nscd/socket"}},
	{Name: "systemd-resolved", Sockets: []string{"resolve/io.systemd.Resolve"}},
	{Name: "Avahi", Sockets: []string{"avahi-daemon/socket"}},
}

// findDaemon returns the daemon that an event connected to, or nil.
func findDaemon(daemons []daemon, e *event.Event) *daemon {
	matches := func(socket string) bool { return endsIn(e.Net.Address, socket) || endsIn(e.Given, socket) }
	for i := range daemons {
		if slices.ContainsFunc(daemons[i].Sockets, matches) {
			return &daemons[i]
		}
	}
	return nil
}

func endsIn(file, pattern string) bool {
	parts := strings.Split(file, "/")
	tail := parts[max(0, len(parts)-1-strings.Count(pattern, "/")):]
	matched, _ := path.Match(pattern, strings.Join(tail, "/"))
	return matched
}

// checkDaemon notices a connection by which work or lookups may leave the tree.
func (d *Decoder) checkDaemon(e *event.Event, peer netip.AddrPort) {
	const dockerPort, dockerTLSPort, dnsOverTLSPort, httpsPort = 2375, 2376, 853, 443
	servedByTree := peer.Addr().IsLoopback() && d.bound[endpoint{namespace: e.Net.Namespace, port: peer.Port()}]
	loopbackTCP := peer.Addr().IsLoopback() && e.Net.Protocol == "tcp"
	if loopbackTCP && !servedByTree {
		d.checkServer(e, d.buildServers[e.PID], served.Port(peer.Port()))
	}
	switch port := peer.Port(); {
	case !peer.IsValid():
		d.checkUnixDaemon(e)
	case port == dnsOverTLSPort:
		d.hiddenLookups = "used encrypted DNS"
	case port == httpsPort && d.hiddenLookups == "":
		d.hiddenLookups = "made an HTTPS connection, which can carry encrypted DNS"
	case port == dockerPort || port == dockerTLSPort:
		if !servedByTree {
			d.delegated(e, &daemon{Name: "Docker"})
		}
	}
}

func (d *Decoder) checkUnixDaemon(e *event.Event) {
	if d.bound[endpoint{unix: e.Net.Address}] {
		return // the daemon is part of the tree, and so is recorded
	}
	if resolver := findDaemon(nameDaemons, e); resolver != nil {
		d.hiddenLookups = "talked to " + resolver.Name + ", which resolves names out of sight"
		d.UnreadLookup(e.PID, e.Net.Address)
	}
	if d.opaqueProxies[e.Net.Address] || d.opaqueProxies["unix:"+e.Given] {
		d.publishUnreadProxy(e.PID, e.Net.Address)
	}
	executor := findDaemon(d.executors, e)
	if executor == nil && slices.Contains(busDrivers, path.Base(d.programs[e.PID])) {
		executor = findDaemon(buses, e)
	}
	d.checkServer(e, executor, served.Address(e.Net.Address))
}

// checkServer reports a connection to a server outside the tree, if that is known to run programs or is a survivor.
func (d *Decoder) checkServer(e *event.Event, known *daemon, address served.Address) {
	if known != nil {
		d.delegated(e, known)
	} else if address.BySurvivor() {
		d.delegated(e, &earlierSurvivor)
	}
}

func (d *Decoder) delegated(e *event.Event, to *daemon) {
	d.Gap(e.PID, event.GapDelegated,
		fmt.Sprintf("connected to %s at %s, which can act for it unrecorded; %s", to.Name, e.Net.Address, cmp.Or(to.Remedy, defaultRemedy)))
}

// checkNamed reports an address whose name may have been looked up out of sight.
func (d *Decoder) checkNamed(e *event.Event, peer netip.AddrPort) {
	needsName := !peer.Addr().IsLoopback() && peer.Port() != dnsPort
	if needsName && len(e.Net.Names) == 0 && d.hiddenLookups != "" {
		d.Gap(e.PID, event.GapNameLookup,
			"reached "+peer.Addr().String()+" by a name that is not known: the command had "+d.hiddenLookups, event.Names)
	}
}
