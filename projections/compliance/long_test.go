package compliance_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/compliance"
)

func times(n int, step func(i int) []event.Event) (events []event.Event) {
	for i := range n {
		events = append(events, step(i)...)
	}
	return events
}

// seamWith ends a segment in which some files have kept their content.
func seamWith(unchanged ...string) event.Event {
	return event.Event{Source: event.SourceRunner, Kind: event.KindRunEnd, Detail: event.Detail{End: &event.RunEnd{Next: "next", Unchanged: unchanged}}}
}

func TestContentIsComparedAgainAtEachSeam(t *testing.T) {
	const policy, config = "/w/acrec.policy.yaml", "/w/.git/config"
	often := times(11_000, func(int) []event.Event { return did(writes(config)) })
	for _, c := range []struct {
		name      string
		events    []event.Event
		unchanged []string
		want      string
	}{
		{"never changed", did(writes(policy), seamWith(policy), seamWith(policy)), []string{policy}, ""},
		{"changed after a seam", did(writes(policy), seamWith(policy), seamWith(), seamWith()), nil, "4 finding"},
		{"changed in the last segment", did(writes(config), seamWith(config)), nil, "4 finding"},
		{"changed and put back", did(writes(policy), seamWith(), seamWith(policy), reads("/w/a")), []string{policy}, "3 finding; 4 withdrawn"},
		{"harmless, very often", often, []string{config}, ""},
	} {
		run := sample.Run(sample.Start(), c.events...)
		run.End.Unchanged = c.unchanged
		notices, after := judgedLive(run, under(t, builtin))
		var got []string
		for i, n := range notices {
			got = append(got, fmt.Sprint(after[i], " ", n.Type))
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		checkLive(t, c.name, run, under(t, builtin))
	}
}

func TestASeriesWithNoEndGoesByItsLastSeam(t *testing.T) {
	const config = "/w/.git/config"
	for want, events := range map[string][]event.Event{
		"pass":                                 did(writes(config), seamWith(config), reads("/w/a")),
		"fail; file-write " + config:           did(writes(config), seamWith(config), seamWith()),
		"fail; evidence-touched /w/acrec.yaml": did(seamWith("/w/acrec.yaml"), writes("/w/acrec.yaml")),
	} {
		run := sample.Run(sample.Start(), events...)
		all := run.Events
		run.End, run.Parts = nil, []event.Part{{ID: "a", FirstSeq: 1}}
		run.Events = func(yield func(*event.Event) bool) {
			all(func(e *event.Event) bool { return e.End != nil && e.End.Next == "" || yield(e) })
		}
		if got := digest(compliance.Project([]event.Run{run}, under(t, builtin))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEachSegmentListsItsGaps(t *testing.T) {
	lost, read := gap(event.GapLostEvents, event.Files), reads("/w/a")
	many := times(25, func(int) []event.Event { return did(lost) })
	for want, segments := range map[string][][]event.Event{
		"[] [lost-events] []":            {did(read), did(lost), did(read)},
		"[lost-events] [] [lost-events]": {did(lost), did(read), did(lost)},
		"[lost-events] [lost-events] []": {many, did(lost), did(read)},
		"[] [blind] [blind]":             {did(read), did(gap(event.GapBlind, event.Files)), did(read)},
		"[damaged] [damaged]":            {did(read), did(gap(event.GapDamaged, event.Everything))},
		"[] []":                          {did(read), did(gap(event.GapNameLookup, event.Names))},
	} {
		run, seq := sample.Run(sample.Start(), slices.Concat(segments...)...), uint64(2)
		for i, events := range segments {
			run.Parts = append(run.Parts, event.Part{ID: fmt.Sprint(i), FirstSeq: seq})
			seq += uint64(len(events))
		}
		var got []string
		for _, segment := range compliance.Project([]event.Run{run}, under(t, "files: {read: {deny: [secret]}}")).Runs[0].Segments {
			got = append(got, fmt.Sprint(segment.Gaps))
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatWeeksOfRecordingFillUp(t *testing.T) {
	const denied, network = "exec: {deny: [./deploy.sh]}", `network: {allow: ["[2001:db8::/32]:*", "*:53"]}`
	filters := slices.Concat(did(sample.Exec(6, "/bin/sh", "sh", "-c", "x"), sample.Fork(6, 7), sample.Exec(7, "/bin/tee", "tee")),
		times(250_001, func(i int) []event.Event { return did(writes(fmt.Sprint("/w/", i))) }))
	copied := did(sample.Fork(6, 8), sample.Exec(8, "/bin/cat", "cat"), sample.Open(8, event.Read, "/w/deploy.sh", 0), sample.Exec(6, "/w/250000"))

	peer := netip.MustParseAddr("2001:db8::1:0:0")
	peers := times(100_001, func(int) []event.Event {
		peer = peer.Next()
		return did(sample.Connect(7, netip.AddrPortFrom(peer, 443).String(), 0))
	})
	peers = append(append(peers, sample.Connect(7, "[2001:db8::1]:443", 0)), asks("1."+strings.Repeat("0.", 23)+"8.b.d.0.1.0.0.2.ip6.arpa")...)

	addsWorktree := func(folder string) []event.Event {
		return did(sample.Exec(7, "/usr/bin/git", "git", "worktree", "add"), does(event.OpCreate, folder+"/.git"))
	}
	worktrees := slices.Concat(addsWorktree("/srv/kept"), times(300, func(i int) []event.Event {
		folder := fmt.Sprint("/srv/", i)
		return append(addsWorktree(folder), writes(folder+"/a.go"), does(event.OpRmdir, folder))
	}), did(writes("/srv/kept/a.go")))

	for _, r := range []row{
		{"files that filters wrote", denied, filters, "pass"},
		{"a copy of a denied program after them", denied, slices.Concat(filters, copied), "inconclusive; gap unresolved"},
		{"the name of a peer", network, peers, "pass"},
		{"worktrees", builtin, worktrees, "pass"},
	} {
		if got := digest(judged(t, r.policy, r.events...)); got != r.want {
			t.Errorf("%s:\n got %.300s\nwant %s", r.name, got, r.want)
		}
	}
}
