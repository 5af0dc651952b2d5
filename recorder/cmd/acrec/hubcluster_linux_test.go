package main_test

import (
	"bufio"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A hubCluster is three nodes, each on a host of its own.
type hubCluster struct {
	t     *testing.T
	hosts []*hubHost
	nodes [3]*hubProcess
}

func (c *hubCluster) start(i int) {
	var peers []string
	for _, other := range c.hosts {
		if other != c.hosts[i] {
			peers = append(peers, other.ip+":6222")
		}
	}
	h := c.hosts[i]
	c.nodes[i] = h.start("hub", "serve", "hub", "--listen", h.ip+":4222", "--cluster", h.ip+":6222", "--peer", strings.Join(peers, ","))
}

func (c *hubCluster) address(i int) string { return "nats://" + c.hosts[i].ip + ":4222" }

// leader waits until just one node says that it leads.
func (c *hubCluster) leader() int {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var leaders []int
		for i, node := range c.nodes {
			if said := node.output(); strings.LastIndex(said, "now the leader") > strings.LastIndex(said, "no longer the leader") {
				leaders = append(leaders, i)
			}
		}
		if len(leaders) == 1 {
			return leaders[0]
		}
	}
	c.t.Fatal("no leader was elected")
	return 0
}

// routes adds or deletes the routes that cut a node off from the other two, but not from machines.
func (c *hubCluster) routes(verb string, i int) {
	for _, other := range c.hosts {
		if other != c.hosts[i] {
			hubIP(c.t, c.hosts[i].netns, "route "+verb+" blackhole "+other.ip)
		}
	}
}

// pushThrough pushes 110 new runs, and calls fault once some are acknowledged. The
// push reports each run to a pipe too small for them all, so it cannot be over by then.
func pushThrough(m *hubHost, address string, fault func()) {
	m.fill(110, 30<<10)
	r, w, err := os.Pipe()
	hubCheck(m.t, err)
	defer r.Close()
	_, err = unix.FcntlInt(w.Fd(), unix.F_SETPIPE_SZ, 4096)
	hubCheck(m.t, err)
	push := m.command(hubArgs(address, "push")...)
	push.Stderr = w
	hubCheck(m.t, push.Start())
	w.Close()
	var said []string
	lines := bufio.NewScanner(r)
	for lines.Buffer(make([]byte, 256), 4096); lines.Scan(); {
		if said = append(said, lines.Text()); len(said) == 10 {
			fault()
		}
	}
	if err := push.Wait(); err != nil || !slices.ContainsFunc(said[10:], func(line string) bool { return strings.Contains(line, "trying again") }) {
		m.t.Fatalf("the push should have met the fault and outlasted it: %v\n%s", err, strings.Join(said, "\n"))
	}
}

func TestHubClusterLosesNothing(t *testing.T) {
	t.Parallel()
	hosts := newHubNetwork(t, "n1", "n2", "n3", "ci")
	c, ci := &hubCluster{t: t, hosts: hosts[:3]}, hosts[3]
	t.Cleanup(func() {
		for _, node := range c.nodes {
			if t.Failed() && node != nil {
				t.Log(node.output())
			}
		}
	})
	ci.acrec("hub", "init", "hub").Exits(0)
	ci.enroll(ci)
	for i, h := range c.hosts {
		h.Sh("mkdir hub; cd " + ci.Path("hub") + "; cp enroll.pub tls.crt tls.key " + h.Path("hub"))
		c.start(i)
	}
	for _, node := range c.nodes {
		node.await("ready at")
	}

	// The machine is told of the leader alone, and must learn of the others from it.
	killed := c.leader()
	pushThrough(ci, c.address(killed), c.nodes[killed].kill)
	c.hosts[killed].Sh("rm -r hub/data").Exits(0) // it comes back with a new disk
	c.start(killed)
	c.nodes[killed].await("ready at")

	cut := c.leader()
	pushThrough(ci, c.address(cut), func() { c.routes("add", cut) })
	// It may still think that it leads, and would answer from a list that lacks the last 100 runs.
	listing := ci.start(hubArgs(c.address(cut)+","+c.address((cut+1)%3), "runs")...)
	listing.exits(0)
	if got := strings.Count(listing.output(), "sealed"); got != 220 {
		t.Errorf("through the node that was cut off, the hub lists %d of 220 runs", got)
	}
	c.routes("delete", cut)

	// With another node gone, the one that was cut off is needed for a majority.
	c.nodes[(cut+1)%3].kill()
	ci.fill(1, 100)
	ci.via(c.address(cut), "push").Exits(0).Says("pushed 1 run", "220 already on the hub")
	ci.sameAsHub(c.address(cut))

	for _, node := range []int{cut, (cut + 2) % 3} { // each has its own index
		if got := ci.searchIndexed(c.address(node), 0, 1, "--address", "192.0.2.99").Searched.Runs; got != 221 {
			t.Errorf("node %d searched %d of 221 runs", node, got)
		}
	}

	kept := ci.Runs("last")[0].ID
	ci.acrec("hub", "hold", "hub", "--run", kept, "--hub", c.address((cut+2)%3)).Exits(0)
	ci.expire(220, "--hub", c.address(cut))
	ci.via(c.address((cut+2)%3), "verify").Exits(0).Says(kept, "left out 220 runs that expired")
	ci.via(c.address((cut+2)%3), "push").Exits(0).Says("1 already", "220 expired there")

	ci.acrec("hub", "revoke", "hub", "--machine", "ci", "--hub", c.address(cut)).Exits(0)
	ci.via(c.address((cut+2)%3), "push").Exits(2).Says("has been revoked")
}
