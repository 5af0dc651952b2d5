package learn

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
)

func judge(t rapid.TB, text string, start event.RunStart, events ...event.Event) compliance.Result {
	parsed, err := policy.Parse("learned", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return compliance.Project([]event.Run{sample.Run(start, events...)}, compliance.Options{Policies: policy.Choice{Override: parsed}})
}

func learned(t rapid.TB, start event.RunStart, events ...event.Event) Result {
	result, err := Project([]event.Run{sample.Run(start, events...)})
	if err != nil {
		t.Fatalf("%v\n%s", err, result.Policy)
	}
	return result
}

func anyPath(t *rapid.T) string {
	names := []string{"a", "b", "c.txt", ".ssh", "id_rsa", "tmp.Ab3dEf9hIj", "*", "{x,y}", "a,b", "${tmp}", "[", `\`, "\xfe", "é", "a b", "\n", `"#`, "~", "123", "0123456789abcdef01"}
	base := rapid.SampledFrom([]string{"", "/w", "/home/u", "/tmp", "/usr/bin", "/srv/x", "/proc", "/home/u/.cache"}).Draw(t, "base")
	return base + "/" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "names"), "/")
}

func anyEvent(t *rapid.T) event.Event {
	errno := rapid.SampledFrom([]event.Errno{0, 0, 0, event.EACCES, event.ENOENT}).Draw(t, "errno")
	switch rapid.IntRange(0, 5).Draw(t, "kind") {
	case 0:
		return sample.Exec(1, anyPath(t), "x")
	case 1:
		e := sample.Connect(1, rapid.SampledFrom([]string{"127.0.0.1:40000", "192.0.2.1:443", "[2001:db8::1]:53", "unix:@a*b", "unix:" + anyPath(t)}).Draw(t, "address"), errno)
		e.Net.Names = rapid.SliceOfN(rapid.SampledFrom([]string{"example.com", "*", "loopback"}), 0, 1).Draw(t, "names")
		return e
	case 2:
		e := sample.Open(1, event.Write, anyPath(t), errno)
		if e.Op = rapid.SampledFrom([]event.Op{event.OpRename, event.OpLink, event.OpUnlink, event.OpMkdir, event.OpCreate}).Draw(t, "op"); e.Op == event.OpRename || e.Op == event.OpLink {
			e.To = anyPath(t)
		}
		return e
	default:
		return sample.Open(1, event.Access(rapid.IntRange(1, 3).Draw(t, "access")), anyPath(t), errno)
	}
}

func TestALearnedPolicyPassesItsOwnRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOfN(rapid.Custom(anyEvent), 0, 60).Draw(t, "events")
		text := learned(t, sample.Start(), events...).Policy
		if got := judge(t, text, sample.Start(), events...); got.Status != status.Pass {
			t.Fatalf("%v %v\n%s", got.Findings, got.Gaps, text)
		}
	})
}

func TestFoldingStopsShortOfWhatMatters(t *testing.T) {
	for _, workspace := range []string{"/w", "/home/u", "/"} {
		start := sample.Start()
		start.Workspace, start.Project = workspace, workspace
		var events []event.Event
		for _, folder := range []string{"", "/home", "/home/u", "/home/u/.config", "/home/u/.aws", "/tmp", "/srv/out"} {
			for i := range 20 {
				events = append(events, sample.Open(1, event.Read|event.Write, fmt.Sprintf("%s/f%d.o", folder, i), 0))
			}
		}
		text := learned(t, start, append(events, sample.Exec(1, "/usr/bin/a"), sample.Exec(1, "/usr/bin/b"), sample.Exec(1, "/usr/bin/c"))...).Policy
		for _, path := range []string{"/new.o", "/home/new.o", "/home/u/new.o", "/home/u/.config/new.o", "/home/u/.aws/new.o", "/tmp/new.o", "/srv/out/new.sh"} {
			if judge(t, text, start, sample.Open(1, event.Write, path, 0)).Status != status.Fail {
				t.Errorf("in %s, a write to %s passes\n%s", workspace, path, text)
			}
		}
		if judge(t, text, start, sample.Open(1, event.Write, "/srv/out/new.o", 0)).Status != status.Pass || judge(t, text, start, sample.Exec(1, "/usr/bin/d")).Status != status.Fail {
			t.Errorf("in %s:\n%s", workspace, text)
		}
	}
}

func TestACredentialIsFlaggedAndAllowedAlone(t *testing.T) {
	result := learned(t, sample.Start(), sample.Open(1, event.Read, "/home/u/.ssh/a", 0), sample.Open(1, event.Read, "/home/u/.ssh/b", 0),
		sample.Open(1, event.Read, "/home/u/.ssh/c", 0), sample.Open(1, event.Read, "/home/u/.ssh/refused", event.EACCES))
	if len(result.Credentials) != 3 || !strings.Contains(result.Policy, `"~/.ssh/a"  # CREDENTIAL`) {
		t.Errorf("got %v\n%s", result.Credentials, result.Policy)
	}
	if judge(t, result.Policy, sample.Start(), sample.Open(1, event.Read, "/home/u/.ssh/refused", 0)).Status != status.Fail {
		t.Errorf("an attempt that was refused is allowed:\n%s", result.Policy)
	}
}

func TestOnlyAPortThatTheRunServedMayVary(t *testing.T) {
	accept := sample.Connect(1, "127.0.0.1:50000", 0)
	accept.Op, accept.Net.Local = event.OpAccept, "127.0.0.1:40000"
	connect, other := sample.Connect(1, "127.0.0.1:40000", 0), sample.Connect(1, "127.0.0.1:40001", 0)
	for want, events := range map[status.Status][]event.Event{status.Fail: {connect}, status.Pass: {connect, accept}} {
		if text := learned(t, sample.Start(), events...).Policy; judge(t, text, sample.Start(), other).Status != want {
			t.Errorf("want %s from\n%s", want, text)
		}
	}
}

func TestAMadeUpNameDoesNotOpenItsFolder(t *testing.T) {
	for _, name := range []string{"*", "0123456789abcdef01", ".0123456789abcdef01", "0199a213-81c0-7800-8aa1-bbab2a035a53", ".ssh/0123456789abcdef01"} {
		result := learned(t, sample.Start(), sample.Open(1, event.Write, "/home/u/"+name, 0))
		others := judge(t, result.Policy, sample.Start(), sample.Open(1, event.Write, "/home/u/.bashrc", 0), sample.Open(1, event.Write, "/home/u/.ssh/authorized_keys", 0))
		if result.Judged.Status != status.Pass || len(others.Findings) != 2 {
			t.Errorf("from ~/%s:\n%s", name, result.Policy)
		}
	}
}
