package main_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/madeup"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/token"
)

func hubCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A hubHost is a machine with its own name, key and store.
type hubHost struct {
	*rig.User
	t    *testing.T
	name string
	// netns is its network namespace, if it has one, and ip its address there.
	netns, ip string
}

func newHubHost(t *testing.T, u *rig.User, name string) *hubHost {
	u.Env = append(u.Env, "ACREC_HOST="+name, "ACREC_STORE="+u.Home+"/store", "ACREC_SIGNING_KEY="+u.Home+"/key")
	return &hubHost{User: u, t: t, name: name, ip: "127.0.0.1"}
}

// newHubNetwork makes hosts in network namespaces of their own, joined by a
// bridge in one more. Nothing connects them to the machine's own network.
func newHubNetwork(t *testing.T, names ...string) []*hubHost {
	need.Root(t)
	ip := need.Program(t, "ip")
	prefix := "acrec-" + archive.NewID() + "-"
	add := func(name string) string {
		if out, err := exec.Command(ip, "netns", "add", prefix+name).CombinedOutput(); err != nil {
			need.Missing(t, "network namespaces: "+string(bytes.TrimSpace(out)))
		}
		t.Cleanup(func() { hubIP(t, prefix+name, "netns delete "+prefix+name) })
		return prefix + name
	}
	bridge := add("bridge")
	hubIP(t, bridge, "link add br0 up type bridge")
	var hosts []*hubHost
	for i, name := range names {
		h := newHubHost(t, rig.Root(t), name)
		h.netns, h.ip = add(name), fmt.Sprint("192.0.2.", i+1)
		hubIP(t, bridge, fmt.Sprintf("link add port%d up master br0 type veth peer name eth0 netns %s", i, h.netns))
		hubIP(t, h.netns, "address add "+h.ip+"/24 dev eth0", "link set eth0 up", "link set lo up")
		hosts = append(hosts, h)
	}
	return hosts
}

func hubIP(t *testing.T, netns string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if out, err := exec.Command(need.Program(t, "ip"), append([]string{"-n", netns}, strings.Fields(command)...)...).CombinedOutput(); err != nil {
			t.Fatalf("ip %s: %v\n%s", command, err, out)
		}
	}
}

func (h *hubHost) command(args ...string) *exec.Cmd {
	if h.netns == "" {
		return h.Command("acrec", args...)
	}
	return h.Command(need.Program(h.t, "nsenter"), append([]string{"--net=/run/netns/" + h.netns, rig.Acrec(h.t)}, args...)...)
}

func (h *hubHost) acrec(args ...string) rig.Result {
	h.t.Helper()
	return h.Run(h.command(args...))
}

// via runs acrec with the flags for a hub after its verb, which may be two words.
func (h *hubHost) via(address, verb string, args ...string) rig.Result {
	h.t.Helper()
	return h.acrec(hubArgs(address, verb, args...)...)
}

func hubArgs(address, verb string, args ...string) []string {
	return slices.Concat(strings.Fields(verb), []string{"--hub", address, "--creds", "creds"}, args)
}

func (h *hubHost) publicKey() string { return strings.TrimSpace(h.acrec("key").Exits(0).Stdout) }

func (h *hubHost) key() token.Key {
	h.publicKey()
	key, err := token.LoadKey(h.Home + "/key")
	hubCheck(h.t, err)
	return key
}

// enroll gives machines credentials from h's folder "hub".
func (h *hubHost) enroll(machines ...*hubHost) {
	for _, m := range machines {
		m.Write("creds", h.acrec("hub", "enroll", "hub", "--machine", m.name, "--key", m.publicKey(), "--read").Exits(0).Stdout)
	}
}

// serve starts a hub alone, and returns it with its address.
func (h *hubHost) serve(listen string) (*hubProcess, string) {
	p := h.start("hub", "serve", "hub", "--listen", listen)
	return p, p.await(`ready at (\S+)\n`)
}

// fill puts made-up runs into the store, each with about size bytes that do not compress.
func (h *hubHost) fill(runs, size int) {
	key, dir := h.key(), filepath.Join(h.Home, "store", "runs")
	hubCheck(h.t, os.MkdirAll(dir, 0o700))
	for range runs {
		start := sample.Start()
		start.ID, start.Host, start.Time = archive.NewID(), h.name, event.At(time.Now())
		events := make([]event.Event, size/100)
		for i := range events {
			path := make([]byte, 100)
			rand.Read(path)
			events[i] = sample.Open(1, event.Read, string(path), 0)
		}
		hubCheck(h.t, madeup.Write(filepath.Join(dir, start.ID+archive.Extension), key, sample.Run(start, events...)))
	}
	h.Own(h.Home)
}

// sameAsHub requires the hub to hold the host's runs and no others, byte for byte.
func (h *hubHost) sameAsHub(address string) {
	h.t.Helper()
	h.via(address, "export", "--all", "-o", "theirs.acrec").Exits(0)
	h.Sh("acrec export --all -o - | cmp - theirs.acrec").Exits(0)
}

// A hubProcess is an acrec that runs in the background until the test ends.
type hubProcess struct {
	*exec.Cmd
	t *testing.T

	mu   sync.Mutex
	said bytes.Buffer
}

func (h *hubHost) start(args ...string) *hubProcess {
	p := &hubProcess{Cmd: h.command(args...), t: h.t}
	p.Stdout, p.Stderr = p, p
	hubCheck(h.t, p.Start())
	h.t.Cleanup(p.kill)
	return p
}

func (p *hubProcess) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.said.Write(data)
}

func (p *hubProcess) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.said.String()
}

// await waits until the output matches, and returns the pattern's last group.
func (p *hubProcess) await(pattern string) string {
	p.t.Helper()
	expr := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if match := expr.FindStringSubmatch(p.output()); match != nil {
			return match[len(match)-1]
		}
	}
	p.t.Fatalf("%q never said %q:\n%s", p.Args, pattern, p.output())
	return ""
}

func (p *hubProcess) exits(code int) {
	p.t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != code {
		p.t.Fatalf("%q: %v, want exit status %d\n%s", p.Args, err, code, p.output())
	}
}

func (p *hubProcess) kill() {
	if p.Process.Kill() == nil {
		_ = p.Wait() // it was killed
	}
}
