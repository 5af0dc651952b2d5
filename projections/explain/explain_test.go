package explain

import (
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/naming"
)

func writing(id, path string, more ...event.Event) event.Run {
	start := sample.Start()
	start.ID = id
	return sample.Run(start, append(more, sample.Exec(1, "/usr/bin/cp", "cp"), sample.Open(1, event.Write, path, 0))...)
}

func explained(t *testing.T, opts compliance.Options, runs ...event.Run) (*Explanation, string) {
	t.Helper()
	x, err := Project(compliance.Project(runs, opts).Findings[0].ID, runs, opts)
	var text strings.Builder
	if err != nil || x.Document().Write(&text, "table") != nil {
		t.Fatal(err)
	}
	return x, text.String()
}

func TestARunWithAGapIsNotSaidToLackTheFinding(t *testing.T) {
	lost := *event.NewGap(event.SourceKernel, event.GapLostEvents, "lost", event.Files)
	x, _ := explained(t, compliance.Options{}, writing("clean", "/w/a"), writing("blind", "/w/a", lost), writing("bad", "/etc/a"))
	if x.Before == nil || x.Before.Run != "clean" {
		t.Errorf("before it: %+v", x.Before)
	}
}

func TestAnEditAllowsNoMoreThanItsFinding(t *testing.T) {
	for path, want := range map[string]string{
		"/home/u/*": `["~/\\*"]`,
		"/home/u/0199a213-81c0-7800-8aa1-bbab2a035a53": `["~/0199a213-81c0-7800-8aa1-bbab2a035a53"]`,
		"/etc/sedA8b2Kx": `["/etc/sed*"]`,
	} {
		if x, _ := explained(t, compliance.Options{}, writing("a", path)); !strings.Contains(x.Remedy.Edit, want) {
			t.Errorf("for %s:\n%s", path, x.Remedy.Edit)
		}
	}
}

func TestAnExpiredWaiverIsNotSaidToHold(t *testing.T) {
	p, err := policy.Parse("p.yaml", []byte("extends: builtin\nwaivers: [{finding: '"+naming.FindingID("file-write", "/etc/a")+"', reason: r, expires: 2020-01-01}]"))
	if err != nil {
		t.Fatal(err)
	}
	if _, text := explained(t, compliance.Options{Policies: policy.Choice{Override: p}}, writing("a", "/etc/a")); !strings.Contains(text, "its waiver expired on 2020-01-01") {
		t.Error(text)
	}
}

// leftBy returns the ids of the findings under the built-in policy with more added to it.
func leftBy(t *testing.T, more string, run event.Run) (ids []string, opts compliance.Options) {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte("version: 1\nextends: builtin\n"+more))
	if err != nil {
		t.Fatalf("%v in\n%s", err, more)
	}
	opts.Policies.Override = p
	for _, f := range compliance.Project([]event.Run{run}, opts).Findings {
		ids = append(ids, f.ID)
	}
	return ids, opts
}

func editFor(t *testing.T, id string, run event.Run, opts compliance.Options) string {
	t.Helper()
	x, err := Project(id, []event.Run{run}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return x.Remedy.Edit
}

const key = "/home/u/.ssh/id"

// child is a new process that runs a program and reads files.
func child(parent, pid int32, argv []string, files ...string) []event.Event {
	exec := sample.Exec(pid, argv[0], argv...)
	exec.Exec.Cwd = "/w"
	events := []event.Event{sample.Fork(parent, pid), exec}
	for _, file := range files {
		events = append(events, sample.Open(pid, event.Read, file, 0))
	}
	return events
}

func TestAnEditLiftsItsFindingAndNoOtherRoles(t *testing.T) {
	cat := []string{"/usr/bin/cat"}
	run := sample.Run(sample.Start(), slices.Concat(
		sample.Install(1), child(1, 2, cat, key),
		sample.InstallScript(1, 3, "left", "cat"), child(3, 4, cat, key),
		sample.InstallScript(1, 5, "right", "cat"), child(5, 6, cat, key),
		child(1, 7, []string{"/usr/bin/claude"}, key),
		child(7, 8, []string{"/usr/bin/notes-server"}), child(8, 9, cat, key),
		child(7, 10, []string{"/usr/bin/sh", "-c", "./hooks/lint.sh"}), child(10, 11, cat, key),
	)...)
	all, opts := leftBy(t, "", run)
	if len(all) != 6 {
		t.Fatalf("findings: %v", all)
	}
	for i, id := range all {
		edit := editFor(t, id, run, opts)
		if left, _ := leftBy(t, edit, run); !slices.Equal(left, slices.Concat(all[:i], all[i+1:])) {
			t.Errorf("of %v, the edit for %s leaves %v:\n%s", all, id, left, edit)
		}
	}
}

func TestAnEditOpensACredentialToNoOtherProgram(t *testing.T) {
	reading := func(events ...[]event.Event) event.Run {
		return sample.Run(sample.Start(), append([]event.Event{sample.Exec(1, "/usr/bin/make", "make")}, slices.Concat(events...)...)...)
	}
	tool := func(file string) []event.Event { return child(1, 2, []string{file}, key) }
	python := func(script string) []event.Event {
		return child(1, 2, []string{"/usr/bin/python3", script}, script, key)
	}
	built := []event.Event{sample.Open(1, event.Write, "/w/bin/tool", 0)}
	for name, c := range map[string]struct{ own, other event.Run }{
		"a program":            {reading(tool("/usr/bin/cat")), reading(tool("/usr/bin/cp"))},
		"two programs":         {reading(tool("/usr/bin/cat"), child(1, 3, []string{"/usr/bin/tar"}, key)), reading(tool("/usr/bin/cp"))},
		"a script":             {reading(python("/w/deploy.py")), reading(python("/w/lib/deploy.py"))},
		"built by the run":     {reading(built, tool("/w/bin/tool")), reading(tool("/tmp/tool"))},
		"named like a pattern": {reading(tool("/usr/bin/c*")), reading(tool("/usr/bin/cp"))},
	} {
		ids, opts := leftBy(t, "", c.own)
		edit := editFor(t, ids[0], c.own, opts)
		own, _ := leftBy(t, edit, c.own)
		if other, _ := leftBy(t, edit, c.other); len(own) != 0 || len(other) != 1 {
			t.Errorf("%s: it leaves %v, and for another program %v:\n%s", name, own, other, edit)
		}
	}
}

func TestAnEditForADeniedAddressAlsoExtendsTheAllowList(t *testing.T) {
	run := sample.Run(sample.Start(), sample.Exec(1, "/usr/bin/curl", "curl"), sample.Connect(1, "192.0.2.1:443", 0))
	ids, opts := leftBy(t, "network:\n  deny: [192.0.2.1]\n  allow: []\n", run)
	edit := editFor(t, ids[0], run, opts)
	if left, _ := leftBy(t, edit+"  deny: [192.0.2.1]\n", run); len(left) != 0 || !strings.Contains(edit, "allow:") {
		t.Errorf("it leaves %v:\n%s", left, edit)
	}
}

func TestTheRemedyForAPrivilegeOpensItToNoOtherProgram(t *testing.T) {
	gaining := func(pid int32, program string) []event.Event {
		gain := event.Event{Source: event.SourceKernel, Kind: event.KindPrivilege, PID: pid, Op: event.OpSetID, Outcome: event.OK, Path: program}
		gain.Privilege = &event.Privilege{Call: "execve", Args: "uid 0", Gain: true}
		return append(child(1, pid, []string{program}), gain)
	}
	run := sample.Run(sample.Start(), slices.Concat([]event.Event{sample.Exec(1, "/usr/bin/make", "make")},
		gaining(2, "/usr/bin/mount"), gaining(3, "/usr/bin/su"), gaining(4, "/usr/bin/ssh-agent"))...)
	all, opts := leftBy(t, "", run)
	x, _ := explained(t, opts, run)
	if left, _ := leftBy(t, x.Remedy.Edit+x.Remedy.Waiver, run); len(all) != 2 || !slices.Equal(left, all[1:]) {
		t.Errorf("of %v, %+v leaves %v", all, x.Remedy, left)
	}
}
