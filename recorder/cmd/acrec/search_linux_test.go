package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

type found struct {
	Searched struct {
		Places     []string
		Runs, Read int
	}
	Matches []struct {
		Run, Case, Host, User, Time, Target, Access, Program, Role, Outcome string
		Count                                                               int
		Authentic                                                           bool
	}
	Truncated bool
	Gaps      []struct{ Run, Kind string }
}

func searchFor(u *rig.User, code int, args ...string) (f found) {
	u.Acrec(append([]string{"search", "--format", "json"}, args...)...).Exits(code).JSON(&f)
	return f
}

// withSearchedRuns gives a user the store ~/store, with a run that reads a secret and one that does not.
func withSearchedRuns(u *rig.User) (store string) {
	store = u.Home + "/store"
	u.Env = append(u.Env, "ACREC_STORE="+store)
	u.Write("secret", "dummy")
	u.Sh("acrec record --case reader -- cat secret secret; acrec record --case other -- true").Exits(0)
	return store
}

func TestSearchSaysWhoWhenAndWhere(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	store := withSearchedRuns(u)
	if _, err := os.Stat(store + "/search-index"); err == nil {
		t.Error("a recording made the index")
	}
	got, run := searchFor(u, 0, "--path", "secret"), u.Runs()[0]
	if len(got.Matches) != 1 || got.Searched.Runs != 2 || got.Searched.Read != 1 || got.Searched.Places[0] != store {
		t.Fatalf("got %+v", got)
	}
	m, name := got.Matches[0], strings.TrimSpace(u.Sh("id -un").Stdout)
	have := []string{m.Run, m.Case, m.Host, m.User, m.Target, m.Access, m.Program, m.Role, m.Outcome, strconv.Itoa(m.Count)}
	if want := []string{run.ID, "reader", run.Host, name, u.Path("secret"), "read", "cat", "command", "ok", "2"}; !slices.Equal(have, want) || m.Time == "" {
		t.Errorf("got %q at %q, want %q", have, m.Time, want)
	}
	u.Acrec("runs").Says("USER", name, "PROJECT", "work")
	u.Acrec("search", "--path", "secret", "--access", "write").Exits(1).Says("no match", "Searched 2 runs")
	u.Acrec("search", "--path", "secret", "--case", "other").Exits(1).Says("left out 1 run")
	u.Acrec("search", "--path", "secret", "--case", "none").Exits(3)
	u.Acrec("search", "--path", "secret", "--since", m.Time).Exits(0)
	u.Acrec("search", "--path", "secret", run.File).Exits(0)
	u.Acrec("search").Exits(2).Says("say what to look for")
	if got := searchFor(u, 0, "--access", "exec", "--limit", "1"); !got.Truncated || got.Matches[0].Case != "other" {
		t.Errorf("the limit should keep the newest, and say so: %+v", got)
	}

	u.Sh("mkdir b; cd b; env -u ACREC_STORE acrec record -- sh -c 'cat ../absent; true'").Exits(0)
	u.Acrec("search", "--path", "**/absent").Exits(1)
	u.Acrec("search", "--path", "**/absent", "--all-projects").Exits(0).Says("did not succeed", "tried to read", "Searched 3 runs")

	u.Sh("acrec record --artifact copy -- cp secret copy; acrec search --digest $(sha256sum < copy | cut -c1-64) --access write").Exits(0).Says("made ./copy")
}

func TestSearchFollowsTheRunFilesAndOutlivesItsIndex(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	store := withSearchedRuns(u)
	reader, other := u.Runs()[0].File, u.Runs()[1].File
	u.Env = append(u.Env, "reader="+reader, "other="+other, "index="+store+"/search-index")
	t.Cleanup(func() { _ = os.Chmod(store, 0o700) })
	for _, step := range []struct {
		change     string
		code, read int
		gap        string
	}{
		{"for n in 1 2 3 4; do acrec search --path secret & all=\"$all $!\"; done; for p in $all; do wait $p; done", 0, 1, ""},
		{"for part in $index/*; do printf damage | dd of=$part bs=1 seek=5000 conv=notrunc; done", 0, 1, ""},
		{"rm -r $index; echo > $index", 0, 1, ""},
		{"chmod 500 $index $ACREC_STORE", 0, 1, ""},
		{"chmod 700 $index $ACREC_STORE; rm -r $index; chmod 500 $ACREC_STORE", 0, 2, ""},
		{"chmod 700 $ACREC_STORE; acrec search --path secret; mv $reader kept", 1, 0, ""},
		{"cp -p $other intact; chmod 600 $other; printf x | dd of=$other bs=1 seek=40 conv=notrunc; touch -r intact $other", 3, 1, "damaged"},
		{"mv intact $other", 1, 0, ""},
		{"ACREC_SIGNING_KEY=$PWD/key acrec record -- true", 3, 0, "untrusted"},
		{"cp kept $reader", 0, 1, "untrusted"},
	} {
		u.Sh(step.change).Exits(0)
		got, gap := searchFor(u, step.code, "--path", "secret"), ""
		if len(got.Gaps) > 0 {
			gap = got.Gaps[0].Kind
		}
		if got.Searched.Read != step.read || gap != step.gap {
			t.Errorf("after %s: got %+v, want %d runs read and the gap %q", step.change, got, step.read, step.gap)
		}
	}
}

func TestSearchOnAFullDisk(t *testing.T) {
	t.Parallel()
	u := rig.Root(t)
	index := withSearchedRuns(u) + "/search-index"
	u.Sh("mkdir " + index).Exits(0)
	if unix.Mount("tmpfs", index, "tmpfs", 0, "size=4k") != nil {
		need.Missing(t, "the right to mount")
	}
	t.Cleanup(func() { hubCheck(t, unix.Unmount(index, unix.MNT_DETACH)) })
	u.Acrec("search", "--path", "secret").Exits(0).Says("no space left on device", "1 match")
	if left, _ := os.ReadDir(index); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestSearchAndARecordedProgram(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	index := withSearchedRuns(u) + "/search-index"
	parts := func() []string {
		files, _ := filepath.Glob(index + "/*")
		return files
	}
	u.Acrec("search", "--path", "secret").Exits(0)
	before := parts()
	u.Sh(`acrec record -- true
		acrec record --check -- sh -c 'acrec search --path secret; acrec search --path absent --sealed; echo sealed $?; acrec search --path absent; echo live $?'`).
		Exits(0).Says("1 match", "sealed 1", "live 3")
	if !slices.Equal(parts(), before) {
		t.Error("a recorded search changed the index")
	}
	if got := u.Acrec("search", "--path", "secret").Exits(0); strings.Contains(got.Stderr, "afresh") {
		t.Errorf("an honest run was taken for tampering: %s", got.Stderr)
	}

	before = parts()
	u.Acrec("record", "--check", "--", "sh", "-c", "for part in $0/*; do : >> $part; done", index).Exits(1).Says("evidence-touched")
	u.Acrec("search", "--path", "secret", "--case", "reader").Exits(0).Says("changed the search index")
	if slices.ContainsFunc(parts(), func(part string) bool { return slices.Contains(before, part) }) {
		t.Error("a part that the program could have changed is still there")
	}
	if got := u.Acrec("search", "--path", "secret").Exits(0); strings.Contains(got.Stderr, "afresh") {
		t.Error("the index was rebuilt a second time")
	}
}

func TestSearchOfASeries(t *testing.T) {
	t.Parallel()
	s := startSeries(newHubHost(t, rig.New(t), "a"))
	s.awaitSeams(2)
	s.steal()
	s.awaitSeams(2)
	s.acrec("search", "--path", "/absent").Exits(3).Says("evidence is missing")
	s.stop()
	var got found
	s.acrec("search", "--path", "~/.ssh", "--format", "json").Exits(0).JSON(&got)
	if len(got.Matches) != 1 || got.Matches[0].Program != "cat" || len(got.Gaps) > 0 {
		t.Fatalf("got %+v", got)
	}
	// The shell began in an earlier segment.
	s.acrec("search", "--path", "/dev/null", "--program", "sh", "--access", "write").Exits(0)
	hubCheck(t, os.Remove(s.Home+"/store/runs/"+got.Matches[0].Run+".acrec"))
	s.acrec("search", "--path", "~/.ssh").Exits(3).Says("missing-run")
}

func TestSearchOfWhatTheDaemonHolds(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	a, b := d.User(t), d.User(t)
	withSearchedRuns(a)
	withSearchedRuns(b)
	a.Sh("acrec search --path secret; rm -f $ACREC_STORE/runs/*; acrec search --path secret").Exits(0).Says("now fetched")
	for range 2 {
		got := searchFor(d.Root(t), 0, "--store", d.Dir, "--path", "secret")
		if len(got.Matches) != 2 || got.Matches[0].User == got.Matches[1].User || got.Searched.Read != 2 {
			t.Errorf("root should find one match of each user: %+v", got)
		}
	}
	a.Acrec("search", "--store", d.Dir, "--path", "secret").Exits(2).Says("only root")
}

func TestSearchOfTheFirstReleasesRuns(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	export, err := os.ReadFile(filepath.Join(need.Checkout(), "fixtures/v1/project/export.acrec"))
	hubCheck(t, err)
	u.Acrec("import", "--trust", "any", u.Write("export.acrec", string(export))).Exits(0)
	fromFile := searchFor(u, 0, "--trust", "any", "--path", "**/*.so*", "export.acrec")
	if fromStore := searchFor(u, 0, "--trust", "any", "--path", "**/*.so*"); !slices.Equal(fromStore.Matches, fromFile.Matches) {
		t.Errorf("the store gives %+v, and the file %+v", fromStore.Matches, fromFile.Matches)
	}
	if searchFor(u, 0, "--path", "**/*.so*").Matches[0].Authentic {
		t.Error("a match in an untrusted run is called authentic")
	}
}
