package compliance_test

import (
	"slices"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/carry"
	"github.com/acrec/acrec/projections/compliance"
)

const (
	acrecPath    = "/usr/bin/acrec"
	strictPolicy = "version: 1\nfiles: {write: {allow: [out]}}\nexec: {allow: [acrec]}\nnetwork: {allow: ['a.test:443']}\n"
)

func daemonsNote(source event.Source, note event.Note) event.Event {
	return event.Event{Source: source, Kind: event.KindNote, PID: 7, Detail: event.Detail{Note: &note}}
}

var (
	startsAcrec = did(sample.Fork(0, 7), sample.Exec(7, acrecPath), sample.Connect(7, "unix:/run/d.sock", 0))
	isGenuine   = daemonsNote(event.SourceKernel, event.Note{Topic: event.TopicAcrec, Program: acrecPath})
	beginsRun   = daemonsNote(event.SourceKernel, event.Note{Topic: event.TopicNested, Run: "inner"})
)

func outerRun(events ...event.Event) event.Run {
	start := sample.Start()
	start.Daemon, start.Protected.Store = &event.Daemon{}, "/s"
	return sample.Run(start, slices.Concat(startsAcrec, events)...)
}

func TestOnlyAnInnerAcrecsOwnWorkIsExcused(t *testing.T) {
	const called, scratch = "fail; network unix:/run/d.sock", "/var/tmp/acrec-case-1"
	vouched := func(events ...event.Event) []event.Event { return append(did(isGenuine, beginsRun), events...) }
	claimed := daemonsNote(event.SourceRecorder, *isGenuine.Note)
	ofAnother := daemonsNote(event.SourceKernel, event.Note{Topic: event.TopicAcrec, Program: "/opt/acrec"})
	byChild := sample.Open(8, event.Write, scratch+"/w", 0)
	for name, test := range map[string]struct {
		events []event.Event
		want   string
	}{
		"its run":              {vouched(does(event.OpMkdir, "/s/live"), writes("/s/live/inner/d"), does(event.OpRename, "/s/live/inner/d", "/s/runs/inner.acrec")), "pass"},
		"its scratch folder":   {vouched(does(event.OpMkdir, scratch), sample.Fork(7, 8), byChild), "pass"},
		"its git":              {vouched(sample.Fork(7, 8), sample.Exec(8, "/usr/bin/git")), "pass"},
		"no word from daemon":  {did(beginsRun, writes("/s/runs/inner.acrec")), called + "; evidence-touched /s/runs/inner.acrec"},
		"a client's word":      {did(claimed), called},
		"another program":      {did(ofAnother), called},
		"an exec in between":   {did(sample.Exec(7, acrecPath), isGenuine), called},
		"another run":          {vouched(writes("/s/runs/other.acrec")), "fail; evidence-touched /s/runs/other.acrec"},
		"moved over another":   {vouched(does(event.OpRename, "/s/live/inner/d", "/s/runs/b.acrec")), "fail; evidence-touched /s/runs/b.acrec"},
		"moving all the runs":  {vouched(does(event.OpRename, "/s/runs", "/s/live/inner/x")), "fail; evidence-touched /s/runs"},
		"after an exec":        {vouched(sample.Exec(7, acrecPath), writes("/s/runs/inner.acrec")), "fail; evidence-touched /s/runs/inner.acrec"},
		"a store elsewhere":    {vouched(writes("/srv/runs/inner.acrec")), "fail; file-write /srv/runs/inner.acrec"},
		"a git of the project": {vouched(sample.Fork(7, 8), sample.Exec(8, "/opt/git")), "fail; exec /opt/git"},
		"a folder not made":    {vouched(sample.Fork(7, 8), byChild), "fail; file-write " + scratch + "/w"},
		"scratch elsewhere":    {vouched(does(event.OpMkdir, "/srv/acrec-case-1")), "fail; file-write /srv/acrec-case-1"},
	} {
		run := outerRun(test.events...)
		if got := digest(compliance.Project([]event.Run{run}, under(t, strictPolicy))); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestTheExcuseCrossesASeam(t *testing.T) {
	carried := carry.From(outerRun(isGenuine, beginsRun, does(event.OpMkdir, "/tmp/acrec-case-1")), nil)
	first := outerRun()
	next := sample.Run(first.Start, writes("/s/runs/inner.acrec"), writes("/tmp/acrec-case-1/w"), writes("/s/runs/b.acrec"))
	next.Carried = func(yield func(*event.Event) bool) {
		for i := range carried {
			if !yield(&carried[i]) {
				return
			}
		}
	}
	if got, want := digest(compliance.Project([]event.Run{next}, under(t, strictPolicy))), "fail; evidence-touched /s/runs/b.acrec"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
