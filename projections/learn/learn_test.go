package learn

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
)

// install is a run of npm as pid 1, with the script of a dependency as pid 2.
func install(start event.RunStart, events []event.Event) event.Run {
	return sample.Run(start, slices.Concat(sample.Install(1), sample.InstallScript(1, 2, "dep", "x"), events)...)
}

func judge(t rapid.TB, text string, start event.RunStart, events ...event.Event) compliance.Result {
	parsed, err := policy.Parse("learned", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return compliance.Project([]event.Run{install(start, events)}, compliance.Options{Policies: policy.Choice{Override: parsed}})
}

func learned(t rapid.TB, start event.RunStart, events ...event.Event) Result {
	result, err := Project([]event.Run{install(start, events)})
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
		for i := range events {
			events[i].PID = rapid.Int32Range(1, 2).Draw(t, "pid")
		}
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
	if len(result.Warnings) != 3 || !strings.Contains(result.Policy, `"~/.ssh/a"  # CREDENTIAL`) {
		t.Errorf("got %v\n%s", result.Warnings, result.Policy)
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

func TestEachRoleIsAllowedItsOwnWork(t *testing.T) {
	const npm, script, otherScript = 1, 2, 3
	write := func(pid int32, path string) event.Event { return sample.Open(pid, event.Write, path, 0) }
	chmod := write(npm, "/w/packages/a/bin/cli.js")
	chmod.Op = event.OpChmod
	text := learned(t, sample.Start(),
		write(npm, "/w/node_modules/dep/x.js"), write(npm, "/w/package-lock.json"), write(npm, "/home/u/.npm/index"),
		write(npm, "/w/packages/a/node_modules/b/x.js"), write(npm, "/w/packages/a/package.json"), chmod, write(npm, "/w/out/a"),
		sample.Connect(npm, "192.0.2.1:443", 0), sample.Connect(script, "192.0.2.2:443", 0),
		write(script, "/w/node_modules/dep/built.node"), write(script, "/home/u/.cache/dep/a"),
		write(script, "/srv/x/a.js"), write(script, "/srv/x/b.js"), write(script, "/srv/x/c.js"),
	).Policy
	for name, test := range map[string]struct {
		act  event.Event
		want status.Status
	}{
		"npm, another package":             {write(npm, "/w/node_modules/new/x.js"), status.Pass},
		"npm, a top folder":                {write(npm, "/w/out/deep/b"), status.Pass},
		"npm, source":                      {write(npm, "/w/src/a.js"), status.Fail},
		"npm, source at the top":           {write(npm, "/w/index.js"), status.Fail},
		"npm, a member's source":           {write(npm, "/w/packages/a/index.js"), status.Fail},
		"npm, the script's host":           {sample.Connect(npm, "192.0.2.2:443", 0), status.Fail},
		"the script, its package":          {write(script, "/w/node_modules/dep/other.node"), status.Pass},
		"the script, its host":             {sample.Connect(script, "192.0.2.2:443", 0), status.Pass},
		"the script, npm's host":           {sample.Connect(script, "192.0.2.1:443", 0), status.Fail},
		"the script, another package":      {write(script, "/w/node_modules/new/x.js"), status.Fail},
		"the script, npm's cache":          {write(script, "/home/u/.npm/index"), status.Fail},
		"the script, another cache":        {write(script, "/home/u/.cache/go-build/a"), status.Fail},
		"the script, a file beside others": {write(script, "/srv/x/d.js"), status.Fail},
		"the script, reading source":       {sample.Open(script, event.Read, "/w/src/a.js", 0), status.Fail},
	} {
		if got := judge(t, text, sample.Start(), test.act); got.Status != test.want {
			t.Errorf("%s: %s\n%s", name, got.Status, text)
		}
	}
	stranger := append(sample.InstallScript(npm, otherScript, "new", "x"), sample.Connect(otherScript, "192.0.2.2:443", 0))
	if got := judge(t, text, sample.Start(), stranger...); len(got.Findings) != 2 {
		t.Errorf("a new script's exec and connection give %v", got.Findings)
	}
}

func TestADenialIsLiftedAloudAndForOneRole(t *testing.T) {
	read := func(pid int32, path string) event.Event { return sample.Open(pid, event.Read, path, 0) }
	result := learned(t, sample.Start(), read(2, "/home/u/.aws/credentials"))
	saysSo := len(result.Warnings) == 1 && strings.Contains(result.Warnings[0], "install script of dep") && strings.Contains(result.Policy, "DENIED BY DEFAULT")
	if result.Judged.Status != status.Pass || !saysSo {
		t.Errorf("%s, %q\n%s", result.Judged.Status, result.Warnings, result.Policy)
	}
	// Even with every read allowed, the other denials hold.
	wider := strings.Replace(result.Policy, "allow:\n", "allow:\n      - /**\n", 1)
	got := judge(t, wider, sample.Start(), read(1, "/home/u/.aws/credentials"), read(2, "/home/u/.ssh/id_rsa"), sample.Exec(2, "/usr/bin/sh", "sh"), read(2, "/srv/a"))
	if len(got.Findings) != 2 {
		t.Errorf("%v\n%s", got.Findings, wider)
	}
}

func TestADraftMayHaveAnotherNameNextTime(t *testing.T) {
	draft := func(name string) []event.Event {
		made := sample.Open(1, event.Write, name, 0)
		gone := made
		made.Op, gone.Op = event.OpCreate, event.OpUnlink
		return []event.Event{made, gone}
	}
	for first, second := range map[string]string{
		"/w/stA3b9Xk":                                "/w/stqwerty",
		"/w/package.json.3041577":                    "/w/package.json.88",
		"/w/.coverage.vm.41.XkAbCdEx":                "/w/.coverage.vm.77.XzzzzzAx",
		"/w/targetDaU7e2":                            "/w/targetA1b2C3",
		"/home/u/.cargo/bin/cargo-installIiyAcT":     "/home/u/.cargo/bin/cargo-installq8ZZ0a",
		"/home/u/.gnupg/.#lk0x000055da15b974f0.a.45": "/home/u/.gnupg/.#lk0x000055da15b9b9d0.b.7x",
		"/tmp/pip-build-env-ab_cdefg":                "/tmp/pip-build-env-x66dsbvz",
	} {
		text := learned(t, sample.Start(), draft(first)...).Policy
		if judge(t, text, sample.Start(), draft(second)...).Status != status.Pass || judge(t, text, sample.Start(), draft(path.Dir(first)+"/stats.py")...).Status != status.Fail {
			t.Errorf("from %s:\n%s", first, text)
		}
	}
}

func TestAWriteThatTheBuiltInPolicyLacksIsPointedOut(t *testing.T) {
	for path, warnings := range map[string]int{"/home/u/.local/bin/sudo": 1, "/w/node_modules/dep/a": 0} {
		if got := learned(t, sample.Start(), sample.Open(2, event.Write, path, 0)).Warnings; len(got) != warnings {
			t.Errorf("%s: %q", path, got)
		}
	}
}

func TestAnExceptionFromTwoRunsStillNamesItsPrograms(t *testing.T) {
	readBy := func(program string) []event.Event {
		return []event.Event{sample.Exec(1, "/usr/bin/"+program, program), sample.Open(1, event.Read, "/home/u/.aws/credentials", 0)}
	}
	result, err := Project([]event.Run{install(sample.Start(), readBy("cat")), install(sample.Start(), readBy("head"))})
	if err != nil || result.Judged.Status != status.Pass {
		t.Fatalf("%v\n%s", err, result.Policy)
	}
	isRead := func(f compliance.Finding) bool { return f.Rule == compliance.FileRead }
	if got := judge(t, result.Policy, sample.Start(), readBy("curl")...); !slices.ContainsFunc(got.Findings, isRead) {
		t.Errorf("curl may read it too:\n%s", result.Policy)
	}
}

func TestOnlyTheSetuidProgramsThatRanMayGainPrivilege(t *testing.T) {
	gain := func(call, program string) event.Event {
		return event.Event{
			Source: event.SourceKernel, Kind: event.KindPrivilege, PID: 1, Op: event.OpSetID, Outcome: event.OK, Path: program,
			Detail: event.Detail{Privilege: &event.Privilege{Call: call, Args: "uid 0", Gain: true}},
		}
	}
	start, crontab, sudo, other := sample.Start(), gain("execve", "/usr/bin/crontab"), gain("execve", "/usr/bin/sudo"), gain("setuid", "")
	text := learned(t, start, crontab).Policy
	if same, more := judge(t, text, start, crontab), judge(t, text, start, crontab, sudo); len(same.Findings) != 0 || len(more.Findings) != 1 {
		t.Errorf("crontab gives %v, and sudo %v, under\n%s", same.Findings, more.Findings, text)
	}
	if both := learned(t, start, crontab, other); len(both.Judged.Findings) != 0 {
		t.Errorf("a gain by another call gives %v under\n%s", both.Judged.Findings, both.Policy)
	}
}
