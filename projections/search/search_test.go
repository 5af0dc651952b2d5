package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/projections/status"
)

var sum = strings.Repeat("ab", 32)

func list(texts ...string) []string { return texts }

func renamed(pid int32, op event.Op, from, to string) event.Event {
	e := sample.Open(pid, event.Write, from, 0)
	e.Op, e.To = op, to
	return e
}

func digest(path string, d event.Digest) event.Event {
	return event.Event{Source: event.SourceRunner, Kind: event.KindDigest, Path: path, Detail: event.Detail{Digest: &d}}
}

func session() event.Run {
	start := sample.Start()
	start.Workspace, start.Links = "/w/sub", []event.Link{{Path: "/home/u/.aws", Target: "/data/aws"}, {Path: "/w/sub/.env", Target: "/data/env"}}
	start.Descriptors = []event.Descriptor{{FD: 1, Path: "/var/log/out", Access: event.Write}}
	viaLink := sample.Open(2, event.Read, "/etc/shadow", event.EACCES)
	viaLink.Given = "/w/innocent"
	named, lookup := sample.Connect(2, "192.0.2.7:443", 0), sample.Connect(2, "192.0.2.53:53", 0)
	named.Net.Names, lookup.Op, lookup.Net.Question = list("api.example.com"), event.OpLookup, "secret.example.org"
	script := sample.Exec(3, "/usr/bin/dash", "sh", "-c", "node install.js")
	script.Exec.Cwd, script.Exec.IDs = "/w/node_modules/evil", map[string]string{event.NPMLifecycleEvent: "postinstall", event.NPMPackageName: "evil"}
	return sample.Run(start,
		sample.Fork(0, 1), sample.Exec(1, "/usr/bin/make", "make"), sample.Open(1, event.Read, "/w/Makefile", 0), sample.Open(1, event.Read, "/w/Makefile", 0),
		sample.Open(1, event.Write, "/w/sub/out", 0), sample.Open(1, event.Read, "/data/aws/credentials", 0), sample.Open(1, event.Read, "/data/env", 0),
		renamed(1, event.OpRename, "/home/u/.gnupg", "/tmp/g"), renamed(1, event.OpLink, "/srv/key", "/tmp/k"),
		sample.Fork(1, 2), sample.Exec(2, "/usr/bin/python3.11", "python3.11"), viaLink, named, lookup, sample.Open(2, event.Read, "/w/none", event.ENOENT),
		sample.Fork(1, 3), script, sample.Open(3, event.Read, "/home/u/.ssh/id_rsa", 0),
		sample.Fork(1, 4), sample.Exec(4, "/opt/static", "static"),
		digest("/w/app", event.Digest{Use: event.UseOutput, SHA256: sum}),
	)
}

// isCandidate does what an index does.
func isCandidate(q *search.Query, run event.Run) bool {
	terms := search.Describe(run, "").Terms
	return !slices.ContainsFunc(q.Clauses([]*event.RunStart{&run.Start}), func(c search.Clause) bool {
		return !slices.ContainsFunc(terms, func(term string) bool { return strings.Contains(c.Kinds, term[:1]) && c.Match(term) })
	})
}

func compile(t *testing.T, question search.Question) *search.Query {
	t.Helper()
	q, err := search.Compile(question)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func TestTheIndexAndTheRunAgree(t *testing.T) {
	type q = search.Question
	for _, test := range []struct {
		q
		want string
	}{
		{q{Paths: list("Makefile")}, "make read /w/Makefile ×2"},
		{q{Paths: list("out")}, "make wrote /w/sub/out ×1"},
		{q{Paths: list("../Makefile"), Folder: "docs"}, "make read /w/Makefile ×2"},
		{q{Paths: list("Makefile"), Accesses: list("write")}, ""},
		{q{Paths: list("~/.ssh")}, "dash read /home/u/.ssh/id_rsa ×1"},
		{q{Paths: list("**/.ssh")}, "dash read /home/u/.ssh/id_rsa ×1"},
		{q{Paths: list("**/id_{rsa,dsa}"), Roles: list("@install-script:ev*")}, "dash read /home/u/.ssh/id_rsa ×1"},
		{q{Paths: list("**/id_rsa"), Roles: list("hook")}, ""},
		{q{Paths: list("**/id_dsa")}, ""},
		{q{Paths: list("~/.aws/credentials")}, "make read /data/aws/credentials ×1"},
		{q{Paths: list("**/.aws/cred*")}, "make read /data/aws/credentials ×1"},
		{q{Paths: list("**/.env")}, "make read /data/env ×1"},
		{q{Paths: list("~/.gnupg/secring")}, "make renamed /home/u/.gnupg ×1"},
		{q{Paths: list("~/.gnupg/secring"), Accesses: list("read")}, "make renamed /home/u/.gnupg ×1"},
		{q{Paths: list("/tmp/g"), Accesses: list("write")}, "make renamed something to /tmp/g ×1"},
		{q{Paths: list("/srv/key"), Accesses: list("read")}, "make hard-linked /srv/key ×1"},
		{q{Paths: list("/w/innocent")}, "python3.11 tried to read /etc/shadow ×1"},
		{q{Paths: list("/etc/shadow"), Programs: list("python")}, "python3.11 tried to read /etc/shadow ×1"},
		{q{Paths: list("/var/log/*")}, " was handed /var/log/out ×1"},
		{q{Outcomes: []event.Outcome{event.Failed}}, "python3.11 tried to read /w/none ×1"},
		{q{Addresses: list("*.example.com")}, "python3.11 connected to api.example.com:443 ×1"},
		{q{Addresses: list("192.0.2.0/24:443")}, "python3.11 connected to api.example.com:443 ×1"},
		{q{Addresses: list("secret.example.org:443")}, "python3.11 looked up secret.example.org ×1"},
		{q{Addresses: list("example.com")}, ""},
		{q{Programs: list("/opt/*")}, "static ran /opt/static ×1"},
		{q{Paths: list("/opt/static")}, "make ran /opt/static ×1"},
		{q{Programs: list("curl")}, ""},
		{q{Digests: list("sha256:" + strings.ToUpper(sum))}, " made /w/app ×1"},
		{q{Digests: list(strings.Repeat("0", 64))}, ""},
	} {
		query := compile(t, test.q)
		matches, _ := query.Read(session())
		var got []string
		for _, m := range matches {
			got = append(got, fmt.Sprintf("%s %s %s ×%d", m.Program, m.How, m.Target, m.Count))
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%s: got %q, want %q", test.q, got, test.want)
		}
		if isCandidate(query, session()) != (test.want != "") {
			t.Errorf("%s: the index would say otherwise than the run", test.q)
		}
	}
}

func TestOnlyAGapThatTouchesTheQuestionCounts(t *testing.T) {
	gap := func(kind event.GapKind, spoils event.Evidence) event.Event {
		return *event.NewGap(event.SourceKernel, kind, "reason", spoils)
	}
	cut := sample.Open(1, event.Read, "/very/long", 0)
	cut.Flags = event.Cut
	questions := map[string]search.Question{
		"path": {Paths: list("/x")}, "ip": {Addresses: list("10.0.0.1")}, "name": {Addresses: list("a.test")}, "digest": {Digests: list(sum)},
	}
	for _, test := range []struct {
		event.Event
		spoils string
	}{
		{gap(event.GapUnresolved, event.Files), "path"},
		{cut, "path"},
		{gap(event.GapUnresolved, event.Network), "ip name"},
		{gap(event.GapNameLookup, event.Names), "name"},
		{gap(event.GapLostEvents, event.Everything), "path ip name digest"},
		{gap(event.GapLogMissing, event.Log), ""},
		{gap(event.GapTimeout, event.Everything), ""},
		{digest("/w/a", event.Digest{Use: event.UseInput, Unhashed: event.UnhashedChanged}), "digest"},
		{digest("/w/.env", event.Digest{Use: event.UseInput, Unhashed: event.UnhashedCredential}), "digest"},
		{digest("/w/fifo", event.Digest{Use: event.UseInput, Unhashed: event.UnhashedSpecial}), ""},
	} {
		gaps := search.Describe(sample.Run(sample.Start(), test.Event), "").Gaps
		for name, question := range questions {
			if got := compile(t, question).Hiding(gaps) != nil; got != strings.Contains(test.spoils, name) {
				t.Errorf("%v, asked by %s: hiding is %v", gaps, name, got)
			}
		}
	}
}

func TestAFileIsFoundByEveryName(t *testing.T) {
	start := sample.Start()
	start.Original, start.Workspace = "/w", "/tmp/copy"
	for range 200 { // each would double the patterns
		start.Links = append(start.Links, event.Link{Path: "/home", Target: "/home"})
	}
	proxied := sample.Connect(1, "192.0.2.7:443", 0)
	proxied.Outcome = event.Unknown
	run := sample.Run(start, sample.Fork(0, 1), sample.Exec(1, "/usr/bin/busybox", "busybox"), sample.Open(1, event.Read, "/tmp/copy/src/{a,b}", 0),
		sample.Open(1, event.Read, "/home/u/.ssh/id", 0), sample.Open(1, event.Read, "/data/deep/file", 0), proxied, sample.Fork(1, 2), sample.Exec(2, "/tmp/copy/src/tool", "tool"))
	disk := map[string]string{"/bin": "/usr/bin", "/bin/ls": "/usr/bin/busybox", "/srv/link": "/data", "/dev/stdin": "/home/u/.ssh/id"}
	type q = search.Question
	for _, test := range []struct {
		q
		cwd   string
		found bool
	}{
		{q{Paths: list("/w/src/{a,b}")}, "/w", true},
		{q{Paths: list("/*/src/?a*"), Accesses: list("read")}, "/w", true},
		{q{Paths: list("{a,b}")}, "/w/src", true},
		{q{Paths: list("/w/src/a")}, "/w", false},
		{q{Programs: list("./tool")}, "/w/src", true},
		{q{Paths: list(".ssh/id")}, "/home/u", true},
		{q{Paths: list(".ssh/id")}, "/w", false},
		{q{Paths: list("/bin/ls")}, "/w", true},
		{q{Paths: list("/srv/link/deep/f*")}, "/w", true},
		{q{Paths: list("/srv/link/other")}, "/w", false},
		{q{Paths: list("/dev/stdin")}, "/w", false},
		{q{Programs: list("/bin/busybox")}, "/w", true},
		{q{Programs: list("/bin/ls")}, "/w", false},
		{q{Addresses: list("192.0.2.7"), Outcomes: []event.Outcome{event.OK}}, "/w", true},
	} {
		asked := compile(t, test.q)
		asked.Locate(&event.RunStart{Project: "/w", Workspace: test.cwd, Cwd: test.cwd}, func(name string) string { return disk[name] })
		query := compile(t, asked.Question) // as a hub does
		if matches, _ := query.Read(run); (matches != nil) != test.found || isCandidate(query, run) != test.found {
			t.Errorf("%s in %s: got %v, and the index says %v", test.q, test.cwd, matches, isCandidate(query, run))
		}
	}
}

func TestADigestCouldBeOfAFileThatWasNotHashed(t *testing.T) {
	query, lost := compile(t, search.Question{Digests: list(sum)}), *event.NewGap(event.SourceKernel, event.GapLostEvents, "reason", event.Files)
	other := digest("/w/app", event.Digest{Use: event.UseOutput, SHA256: strings.Repeat("0", 64)})
	if query.Hiding(search.Describe(sample.Run(sample.Start(), lost, other), "").Gaps) == nil {
		t.Error("lost events hide no input")
	}
	for withDigests, want := range []status.Status{status.Inconclusive, status.Fail} {
		result := search.Result{Question: query.Question, Searched: search.Searched{Runs: 2, WithDigests: withDigests}}
		if result.Settle(); result.Status != want {
			t.Errorf("with digests in %d runs, got %s", withDigests, result.Status)
		}
	}
}

func TestTampering(t *testing.T) {
	for want, events := range map[bool][]event.Event{
		true:  {sample.Open(1, event.Write, "/s/index/a", 0), renamed(1, event.OpRename, "/s", "/t"), renamed(1, event.OpLink, "/s/index/a", "/tmp/a")},
		false: {sample.Open(1, event.Read, "/s/index/a", 0), sample.Open(1, event.Write, "/s/index/a", event.EACCES), sample.Open(1, event.Write, "/s/runs/a", 0)},
	} {
		for _, e := range events {
			if search.Describe(sample.Run(sample.Start(), e), "/s/index").Tampered != want {
				t.Errorf("%s of %s: want %v", e.Op, e.Path, want)
			}
		}
	}
}

func TestAQuestionThatNothingCouldMatchIsRefused(t *testing.T) {
	for want, question := range map[string]search.Question{
		"say what to look for": {},
		"--path is empty":      {Paths: list("")},
		"not closed":           {Paths: list("/a/[b")},
		"not a URL":            {Addresses: list("https://a.test/")},
		"64 hex digits":        {Digests: list("abc")},
		"tool-call":            {Roles: list("tool")},
		"its arguments":        {Programs: list("git push")},
		"connect or listen":    {Addresses: list("a.test"), Accesses: list("read")},
		"to no process":        {Digests: list(sum), Programs: list("cc")},
	} {
		if _, err := search.Compile(question); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", question, err, want)
		}
	}
}
