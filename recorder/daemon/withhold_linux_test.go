package daemon

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// In a script, "f2<1" is a fork of 2 by 1, "o2" an open and "x2" an exit, and "!" flags one. A seam falls between "(" and ")".
// The user sees "g2" for a gap of process 2.
func TestWhatIsWithheld(t *testing.T) {
	for script, want := range map[string]string{
		"f1 o1 x1":                          "f1 o1 x1",
		"f1 f2<1 o2! o2! o1 x2! x1":         "f1 f2<1 g2 o1 x2 x1",
		"f1 o1! o1 f2<1 o2 x2 x1":           "f1 g1 g0 x1",
		"f1 f2<1! x2! f2<1 o2 x2":           "f1 g0 f2<1 o2 x2",
		"f1 f2<1! f2<1 o2":                  "f1 g0 f2<1 o2",
		"f1 o1! ( ) o1! x1 ( ) ( )":         "f1 g1 ( ) g0 g1 x1 ( ) ( )",
		"f1 f2<1 o2! ( o2! x2 ) o1 ( ) o0!": "f1 f2<1 g2 ( g2 x2 ) g0 o1 ( ) g0",
	} {
		w := newWithholder(alice)
		var got []string
		for word := range strings.FieldsSeq(script) {
			var gap *event.Event
			if withheld := false; len(word) == 1 {
				gap = w.setCutting(word == "(")
				got = append(got, word)
			} else if withheld, gap = w.see(scripted(word)); !withheld {
				got = append(got, strings.TrimSuffix(word, "!"))
			}
			if gap != nil {
				got = append(got, fmt.Sprint("g", gap.PID))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: the user sees %v, want %s", script, got, want)
		}
	}
}

func scripted(word string) *event.Event {
	e := &event.Event{Kind: map[byte]event.Kind{'f': event.KindFork, 'o': event.KindFile, 'x': event.KindExit}[word[0]], PID: int32(word[1] - '0')}
	if _, parent, ok := strings.Cut(word, "<"); ok {
		e.Parent = int32(parent[0] - '0')
	}
	if strings.HasSuffix(word, "!") {
		e.Flags = event.OtherCredentials
	}
	return e
}

func TestWhatASetuidProgramDoesIsOnlyInTheDaemonsCopy(t *testing.T) {
	m := newMachine(t)
	// The script is bob's secret, and the shell that reads it is setuid to him.
	shell := m.install("as-bob", "/bin/sh", 0o755)
	script := "exec 3>hidden-file; /bin/echo hidden-argument; : >waiting; " + waitFor("go") + ": >hidden-later"
	check(t, os.Chown(shell, bob, bob), os.Chmod(shell, os.ModeSetuid|0o755), os.WriteFile(m.work+"/script", []byte(script), 0o400), os.Chown(m.work+"/script", bob, bob))

	a := m.connect(alice)
	a.do("Begin", event.RunStart{Segment: &event.Segment{}})
	a.do("Set", Settings{Level: protocol.AllEvents})
	a.do("Start", ": >own-before; ./as-bob -p script; : >own-after")
	m.awaitFile("waiting")
	first := a.end("Cut")
	second := a.end("Cut")
	m.touch("go")
	a.do("Wait", None{})
	third := a.end("Cut")
	last := a.end("Seal")

	wantText(t, "the first segment", text(first), shell, "hidden")
	wantText(t, "the second segment", text(second), shell, "hidden")
	wantText(t, "the third segment", text(third), m.work+"/own-after", "hidden")
	wantText(t, "what the client was told", spell(ask[Seen](a, "Seen", None{}).Events), m.work+"/own-after", "hidden")
	for _, run := range []event.Run{first, second, third} {
		wantGaps(t, run, event.GapWithheld)
	}
	wantGaps(t, last)
	if second.Start.Segment.PreviousHead != first.Head {
		t.Error("the user's segments are not linked")
	}

	whole := m.whole(alice, first.Start.ID)
	wantGaps(t, whole)
	wantText(t, "the whole first segment", text(whole), "hidden-argument", "")
	wantText(t, "the whole first segment", text(whole), m.work+"/own-before", "")
	wantText(t, "the whole second segment", text(m.whole(alice, second.Start.ID)), "hidden-file", "")
	if m.whole(alice, second.Start.ID).Start.Segment.PreviousHead != whole.Head {
		t.Error("the whole segments are not linked")
	}
	for _, run := range []event.Run{first, second} {
		check(t, os.Remove(m.Folder.Handed(alice).Path(run.Start.ID)))
		refused(t, a.try("Fetch", run.Start.ID), "has gone")
	}

	roots := m.connect(0).record("rm -f hidden-later hidden-file waiting; ./as-bob -p script")
	wantGaps(t, roots)
	wantText(t, "root's run", text(roots), "hidden-argument", "")
}

func TestAttachingShowsNoDescendantThatTheUserCouldNotTrace(t *testing.T) {
	m := newMachine(t)
	m.install("unreadable", "/bin/sh", 0o711)
	a := m.connect(alice)
	a.do("Begin", event.RunStart{Attached: "1"})
	a.do("Set", Settings{Level: protocol.AllEvents})
	check(t, os.WriteFile(m.work+"/script", []byte("exec 3>hidden-file; : >ready; "+waitFor("go")+": >hidden-later"), 0o644))
	pid := ask[int](a, "Spawn", "API_TOKEN=hidden4f7c2a9e ./unreadable script; : >own-after")
	m.awaitFile("ready")
	a.do("Attach", pid)
	m.touch("go")
	a.do("Wait", None{})
	run, seen := a.end("Seal"), ask[Seen](a, "Seen", None{})
	wantGaps(t, run, event.GapWithheld)
	wantText(t, "the run", text(run), m.work+"/own-after", m.work+"/hidden")
	wantText(t, "what the client was told", spell(seen.Events), m.work+"/own-after", m.work+"/hidden")
	if len(seen.Secrets) > 0 {
		t.Errorf("the client was given the secrets %q", seen.Secrets)
	}
	wantText(t, "the whole run", text(m.whole(alice, run.Start.ID)), m.work+"/hidden-later", "")
}

func TestAFailedCallShowsNothingOfAFolderThatTheUserCannotSearch(t *testing.T) {
	m := newMachine(t)
	check(t, os.Mkdir(m.work+"/private", 0o700), os.Symlink("/hidden-short", m.work+"/private/short"),
		os.Symlink("/hidden-"+strings.Repeat("long", 50), m.work+"/private/long"))
	run := m.connect(alice).record("cat private/short private/long private/short/x 2>/dev/null; true")
	wantText(t, "the run", text(run), m.work+"/private/long", "hidden")
}
