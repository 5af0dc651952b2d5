package main_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/rig"
)

// keepLoading makes requests from several clients, and rotates the log, until it is stopped.
func (n *nginxUnderAcrec) keepLoading(files int) (stop func()) {
	const clients, mostRequests = 4, 30_000
	stopped := make(chan struct{})
	var all sync.WaitGroup
	every := func(pause time.Duration, do func(i int)) {
		for i := range mostRequests {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
				do(i)
			}
		}
	}
	for range clients {
		all.Go(func() {
			every(10*time.Millisecond, func(i int) { n.get(fmt.Sprintf("/%d.txt", i%files), http.StatusOK) })
		})
	}
	all.Go(func() { every(700*time.Millisecond, func(i int) { n.rotate("access.log." + strconv.Itoa(i)) }) })
	return sync.OnceFunc(func() { close(stopped); all.Wait() })
}

func TestRunningNginxInAHundredSegments(t *testing.T) {
	rig.NeedEBPF(t)
	const segments, files = 100, 20
	u := rig.Root(t)
	for i := range files {
		u.Write(fmt.Sprintf("www/%d.txt", i), "text")
	}
	u.Write("www/quiet/q.txt", "text")
	u.Write("acrec.yaml", "audit: {window: 1s, formats: {site: {format: access, prefixes: {/: www}}}}")
	u.Write("acrec.policy.yaml", "audit: {require: [www/**]}")
	n := startNginx(t, u)
	t.Cleanup(func() { _ = n.wait() }) // the end of the test stops it
	stopLoad := n.keepLoading(files)
	defer stopLoad()

	store := u.Base + "/store"
	u.Env = append(u.Env, "ACREC_STORE="+store)
	a := attachTo(t, u, n.await("nginx.pid"), "--segment", "100ms", "--audit-log", "site:access.log", "--on-finding", "print")
	awaitSegments := func(count int) {
		rig.Await(t, "segments are sealed", func() bool {
			sealed, _ := os.ReadDir(store + "/runs")
			return len(sealed) >= count
		})
	}
	awaitSegments(segments * 3 / 4)
	honestUntil := time.Now()
	n.get("/quiet/q.txt", http.StatusOK)
	rig.Await(t, "the unlogged read is printed", func() bool { return strings.Contains(a.said(), "q.txt") })
	t.Logf("printed after %v, with a window of 1s", time.Since(honestUntil))
	awaitSegments(segments)
	stopLoad()
	a.end(syscall.SIGTERM).Says("3 processes running")
	n.get("/0.txt", http.StatusOK) // nginx goes on

	if got := auditFindings(u); got != "unlogged www/quiet/q.txt x1" {
		t.Errorf("joined: %s", got)
	}
	u.Acrec("project", "compliance", "--until", honestUntil.Add(-time.Second).Format(time.RFC3339Nano)).Exits(0)
	runs := u.Runs()
	alone := make([]rig.Result, len(runs))
	var judges sync.WaitGroup
	for batch := range slices.Chunk(runs, segments/4) {
		first := slices.Index(runs, batch[0])
		judges.Go(func() {
			for i, run := range batch {
				alone[first+i] = u.Acrec("project", "compliance", run.ID)
			}
		})
	}
	judges.Wait()
	failed := slices.DeleteFunc(alone, func(r rig.Result) bool { return r.Code == 0 })
	if len(failed) != 1 || len(runs) < segments {
		t.Errorf("%d of %d segments do not pass alone", len(failed), len(runs))
	}
	for _, result := range failed[:min(len(failed), 3)] {
		result.Exits(1).Says("unlogged", "q.txt")
	}
}
