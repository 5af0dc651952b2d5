package main_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

func sumOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// recordedDigests maps "USE NAME" to a file's digest or mark in the last run. A name in the workspace is relative.
type recordedDigests map[string]string

func digestsOf(t *testing.T, u *rig.User) recordedDigests {
	t.Helper()
	all, workspace := recordedDigests{}, ""
	for line := range strings.Lines(u.Acrec("replay", "last", "--format", "json", "--kind", "digest", "--kind", "run.start").Stdout) {
		var e struct {
			Path   string
			Start  *struct{ Workspace string }
			Digest *event.Digest
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		if e.Start != nil {
			workspace = e.Start.Workspace
			continue
		}
		all[string(e.Digest.Use)+" "+strings.TrimPrefix(e.Path, workspace+"/")] = e.Digest.SHA256 + string(e.Digest.Unhashed)
	}
	return all
}

func (got recordedDigests) are(t *testing.T, want recordedDigests) {
	t.Helper()
	for file := range want {
		if got[file] != want[file] {
			t.Errorf("%s has %q, want %q", file, got[file], want[file])
		}
	}
}

// inEveryWay runs a test with each monitor, and through the daemon.
func inEveryWay(t *testing.T, test func(t *testing.T, u *rig.User, monitor string)) {
	underBothMonitors(t, test)
	t.Run("through the daemon", func(t *testing.T) {
		t.Parallel()
		test(t, rig.StartDaemon(t).User(t), "ebpf")
	})
}

// recordBeside records a script, which waits at `meanwhile` for a script that is not recorded.
func recordBeside(u *rig.User, flags, recorded, outside string) rig.Result {
	u.Write("recorded.sh", "meanwhile() { echo >there; read _ <resume; }\n"+recorded)
	return u.Sh("mkfifo there resume; (read _ <there; " + outside + "\necho >resume) >/dev/null 2>&1 &\nacrec record " + flags + " -- sh -e recorded.sh")
}

func TestAnInputHasItsDigestOrAMark(t *testing.T) {
	inEveryWay(t, func(t *testing.T, u *rig.User, monitor string) {
		const script = "#!/bin/sh\n"
		u.Write("tool", script)
		u.Write("../home/.aws/credentials", "dummy")
		u.Sh(`mkdir src lib lib2 vendor vendor2 back back2
			for f in src/same edited backdated replaced gone own own-replaced lib/a vendor/a back/a .env ../token ../dependency moved.pem stdin updated; do printf one >$f; done
			for f in older older2 lib2/a vendor2/a back2/a; do printf two >$f; done
			chmod 600 ../token; ln -s ~/.aws/credentials innocent; truncate -s 3G huge; mkfifo fifo; cp -p backdated times`).Exits(0)
		u.Sh("acrec record --artifact out --monitor " + monitor + " -- cp /dev/stdin out <stdin").Exits(0)
		digestsOf(t, u).are(t, recordedDigests{"input stdin": sumOf("one")})

		recordBeside(u, "--artifact out --monitor "+monitor, `
			./tool; mv moved.pem moved; printf made >generated; sleep 0.1
			cat src/same edited backdated replaced gone own own-replaced lib/a vendor/a back/a .env innocent ../token ../dependency moved generated >/dev/null
			: <huge; : <>fifo; printf two 1<>updated; printf new 1<>created; printf new >src/same.o
			printf first >rewritten; cat rewritten; printf again >rewritten
			exec 3>>growing; printf a >&3; cat growing; printf b >&3
			printf two >own; mv older2 own-replaced; mv vendor vendor.old; mv vendor2 vendor
			mv back back.old; mv back2 back; cat back/a; mv back back2; mv back.old back
			meanwhile; echo >out`, `
			printf two >edited; printf two >backdated; touch -r times backdated; mv older replaced; rm gone; mv lib lib.old; mv lib2 lib`).Exits(0)
		cat, err := os.ReadFile("/usr/bin/cat")
		if err != nil {
			t.Fatal(err)
		}
		digestsOf(t, u).are(t, recordedDigests{
			"input src/same": sumOf("one"), "input " + u.Base + "/dependency": sumOf("one"), "input generated": sumOf("made"),
			"program tool": sumOf(script), "program /usr/bin/cat": sumOf(string(cat)), "output out": sumOf("\n"),
			"input edited": "changed", "input backdated": "changed", "input replaced": "changed", "input lib/a": "changed",
			"input own": "changed", "input own-replaced": "changed", "input vendor/a": "changed", "input back/a": "changed",
			"input updated": "changed", "input created": "",
			"input rewritten": "changed", "input growing": "changed", "input gone": "gone", "input huge": "too-large", "input fifo": "special",
			"input .env": "credential", "input " + u.Home + "/.aws/credentials": "credential", "input moved": "credential",
			"input " + u.Base + "/token": "credential",
		})
	})
}

func TestOnlyWhatTheRunWroteIsItsOutput(t *testing.T) {
	inEveryWay(t, func(t *testing.T, u *rig.User, monitor string) {
		u.Sh(`mkdir dist; for f in dist/left dist/touched dist/same dist/appended dist/remade old old2 old3 old4; do printf old >$f; done`).Exits(0)
		u.Write("recorded.sh", `
			touch dist/touched old3; mv old dist/moved; ln old2 dist/linked; mv old3 dist/touched-and-moved; ln -s ../old4 dist/symlink; mkfifo dist/fifo
			printf old >dist/same; printf er >>dist/appended; rm dist/remade; cp old4 dist/remade
			printf new >tmp; mv tmp dist/renamed; printf new >tmp; ln tmp dist/hard; rm tmp
			mkdir stage; printf new >stage/file; mv stage dist/folder; printf new; sleep 0.05; chmod 755 dist/renamed`)
		u.Sh("acrec record --check --artifact 'dist/*' --monitor " + monitor + " -- sh -e recorded.sh >dist/stdout").Exits(0).Says("which the command did not write")
		digestsOf(t, u).are(t, recordedDigests{
			"output dist/left": "not-written", "output dist/touched": "not-written", "output dist/moved": "not-written", "output dist/linked": "not-written",
			"output dist/touched-and-moved": "not-written", "output old4": "not-written", "output dist/fifo": "special",
			"output dist/same": sumOf("old"), "output dist/appended": sumOf("older"), "output dist/remade": sumOf("old"), "output dist/stdout": sumOf("new"),
			"output dist/renamed": sumOf("new"), "output dist/hard": sumOf("new"), "output dist/folder/file": sumOf("new"),
		})
		u.Acrec("attest").Exits(0).Says("with 7 subjects")

		recordBeside(u, "--check --artifact 'out/*' --monitor "+monitor, `
			mkdir out; for f in out/overwritten out/finished staged; do cp old4 $f; done; printf new >out/replaced
			meanwhile; chmod 755 out/finished; mv staged out/staged; touch out/stamped`, `
			sleep 0.2; for f in out/overwritten out/finished staged planted out/added out/stamped; do printf bad >$f; done; mv planted out/replaced; sleep 0.1`).Exits(3)
		digestsOf(t, u).are(t, recordedDigests{
			"output out/overwritten": "changed", "output out/replaced": "changed", "output out/finished": "changed", "output out/staged": "changed",
			"output out/added": "not-written", "output out/stamped": "not-written",
		})
		u.Acrec("attest").Exits(3).Says("no digest for")
	})
}

func TestAMissingArtifactIsAGap(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Write("old", "old")
	u.Acrec("record", "--check", "--artifact", "new", "--artifact", "dist/*", "--", "cp", "old", "new").Exits(3).Says("--artifact dist/* matches no file")
	u.Acrec("attest").Exits(3).Says("matches no file")
	u.Acrec("record", "--artifact", "old", "--", "true").Exits(0).Says("the command did not write")
	u.Acrec("attest", "--predicate", "runtime-trace").Exits(3)

	u.Acrec("record", "--artifact", "[a", "--", "true").Exits(125).Says("not a pattern")
	u.Acrec("record", "--artifact", "a", "--monitor", "none", "--", "true").Exits(125).Says("needs a monitor")
	u.Acrec("record", "--artifact", "a", "--attach", fmt.Sprint(os.Getpid())).Exits(125).Says("--artifact is for a command")
	u.Acrec("record", "--artifact", "a", "--", "a.case.yaml").Exits(125).Says("--artifact does not go with case files")
}

func TestRootHashesWithTheRightsOfTheUser(t *testing.T) {
	t.Parallel()
	u := rig.Root(t)
	u.Sh("chmod 777 .; printf one >open; mkdir closing; printf one >closing/file; chown 65534 closing").Exits(0)
	u.Acrec("record", "--user=65534", "--artifact", "out", "--", "sh", "-ec", "cat open closing/file >out; chmod 0 closing").Exits(0)
	digestsOf(t, u).are(t, recordedDigests{"input open": sumOf("one"), "output out": sumOf("oneone"), "input closing/file": "unreadable"})
}

func TestArtifactsInTheSandbox(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, u *rig.User, cat string, flags ...string) {
		u.Write("source", "one")
		u.Sh("acrec record --sandbox --artifact \"$PWD/out\" " + strings.Join(flags, " ") + " -- bash -c 'cat source >out'").Exits(0)
		digestsOf(t, u).are(t, recordedDigests{"input source": sumOf("one"), "output out": sumOf("one"), "program /usr/bin/cat": cat})
		if got := attested(t, u).GetSubject()[0].GetName(); got != "out" {
			t.Errorf("the subject is %q", got)
		}
	}
	t.Run("bubblewrap", func(t *testing.T) {
		need.Program(t, "bwrap")
		inEveryWay(t, func(t *testing.T, u *rig.User, monitor string) {
			check(t, u, u.Sh("sha256sum /usr/bin/cat").Stdout[:64], "--monitor", monitor)
		})
	})
	t.Run("podman", func(t *testing.T) {
		t.Parallel()
		u := rig.Root(t)
		check(t, u, "private", "--engine", "podman", "--image", u.Image("bash", "cat"))
	})
}

func TestArtifactsOfASeries(t *testing.T) {
	t.Parallel()
	t.Run("segments", func(t *testing.T) {
		t.Parallel()
		u := rig.New(t)
		u.Write("source", "one")
		recordBeside(u, "--segment 100ms --artifact out", "cp source out; meanwhile",
			"for i in $(seq 999); do [ $(acrec runs --format json | grep -c '\"file\"') -gt 2 ] && break; sleep 0.1; done").Exits(0)
		digestsOf(t, u).are(t, recordedDigests{"input source": sumOf("one"), "output out": sumOf("one")})
		u.Acrec("attest").Exits(0)
		runs := u.Runs()
		for _, part := range []rig.Run{runs[0], runs[len(runs)-1]} {
			u.Acrec("attest", part.File).Exits(3).Says("not whole")
		}
	})
	t.Run("a survivor finishes the output", func(t *testing.T) {
		t.Parallel()
		u := rig.New(t)
		backgroundOf(t, u.Sh("mkfifo go; acrec record --artifact out -- sh -c 'printf a >out; ("+untilGo+"; printf b >>out) >/dev/null 2>&1 &'").Exits(0))
		u.Acrec("attest").Exits(3).Says("not whole")
		u.Sh("echo >go").Exits(0)
		rig.Await(t, "the run is whole", func() bool { return u.Acrec("attest").Code == 0 })
		digestsOf(t, u).are(t, recordedDigests{"output out": sumOf("ab")})
	})
	t.Run("an idle helper is not waited for", func(t *testing.T) {
		t.Parallel()
		need.Program(t, "ssh-agent")
		u := rig.New(t)
		backgroundOf(t, u.Sh("acrec record --artifact out -- sh -c 'ssh-agent >out'").Exits(0))
		u.Acrec("attest").Exits(0)
	})
}
