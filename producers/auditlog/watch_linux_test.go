package auditlog

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

func removes(name string) step { return func(b *bench) { b.must(os.RemoveAll(b.path(name))) } }

func moves(from, to string) step { return func(b *bench) { b.rename(from, to) } }

func writes(name, targets string) step { return func(b *bench) { b.write(name, reads(targets)) } }

func makes(folder string) step { return func(b *bench) { b.must(os.MkdirAll(b.path(folder), 0o755)) } }

func looks(b *bench) { b.look() }

func TestWhatHappensBetweenTwoLooksIsReadOrIsAGap(t *testing.T) {
	const gap = " log-missing@0"
	rotate := []step{moves("a.log", "a.log.1"), writes("a.log", "")}
	for _, row := range []struct {
		name, glob string
		steps      []step
		want       string
	}{
		{"made and deleted", "*.log", []step{writes("b.log", "b"), removes("b.log")}, "a" + gap},
		{"made and moved away", "*.log", []step{writes("b.log", "b"), moves("b.log", "b.bak")}, "a" + gap},
		{"made, deleted and made again", "*.log", []step{writes("b.log", "b"), removes("b.log"), writes("b.log", "c")}, "a c" + gap},
		{"made and renamed to another log", "*.log", []step{writes("b.log", "b"), moves("b.log", "c.log")}, "a b"},
		{"found, added to and deleted", "a.log", []step{appends(reads("b")), removes("a.log")}, "a b"},
		{"found, rotated and compressed", "a.log*", slices.Concat(rotate, []step{writes("a.log.1.gz", "x"), removes("a.log.1")}), "a"},
		{"rotated twice onto one name", "a.log", slices.Concat(rotate, []step{appends(reads("b"))}, rotate), "a b"},
		{"rotated three times onto one name", "a.log", slices.Concat(rotate, []step{appends(reads("b"))}, rotate, []step{appends(reads("c"))}, rotate), "a c" + gap},
		{"saved twice by a rename, longer", "a.log", []step{replaces(reads("a b")), replaces(reads("a b c"))}, "a b c"},
		{"replaced twice by other records", "a.log", []step{replaces(reads("b")), replaces(reads("c"))}, "a c" + gap},
		{"another file comes and goes", "*.log", []step{writes("b.tmp", "b"), removes("b.tmp")}, "a"},
		{"in a new subfolder", "**/*.log", []step{makes("s/t"), looks, writes("s/t/b.log", "b"), removes("s/t/b.log")}, "a" + gap},
		{"in a folder that is made late", "{a.log,s/b.log}", []step{makes("s"), looks, writes("s/b.log", "b"), removes("s")}, "a" + gap},
		{"in a folder that is moved away", "{a.log,s/b.log}", []step{makes("s"), looks, writes("s/b.log", "b"), moves("s", "t"), writes("s/b.log", "c")}, "a c" + gap},
		{"in a folder that is made again", "{a.log,s/b.log}", []step{makes("s"), looks, removes("s"), makes("s"), looks, writes("s/b.log", "b"), removes("s/b.log")}, "a" + gap},
		{"in a folder that is renamed once it is read", "**/*.log", []step{writes("s/b.log", "b"), looks, moves("s", "t")}, "a b"},
	} {
		t.Run(row.name, func(t *testing.T) {
			b := newBench(t)
			b.follow("jsonl:" + row.glob)
			for _, step := range append([]step{writes("a.log", "a"), looks}, row.steps...) {
				step(b)
			}
			b.expect(row.want)
		})
	}
}

func TestALogsFolderIsWatchedFromWhenItIsMade(t *testing.T) {
	b := newBench(t)
	b.dir = b.path("[x]")
	b.follow("jsonl:s/*.log")
	for _, step := range []step{writes("s/a.log", "a"), looks, writes("s/b.log", "b"), removes("s/b.log")} {
		step(b)
	}
	b.expect("a log-missing@0")
}

func TestAnOldLogAmongManyMayBeDeletedOnlyIfItHasNotGrown(t *testing.T) {
	b := newBench(t)
	for i := range 2 * maxOpenOld {
		b.write(fmt.Sprintf("%03d.log", i), reads("x"))
	}
	b.follow("jsonl:*.log")
	b.append("000.log", reads("a"))
	b.look()
	b.append("001.log", reads("b"))
	for _, name := range []string{"000.log", "001.log", "002.log"} {
		removes(name)(b)
	}
	b.expect("a log-missing@0")
}

func TestEachShortLivedLogIsReadOrIsAGap(t *testing.T) {
	b := newBench(t)
	b.start(Options{Specs: []string{"jsonl:*.log"}})
	for i := range maxGaps {
		name := fmt.Sprint(i, ".log")
		b.write(name, reads(b.path(name)))
		removes(name)(b)
	}
	b.tailer.Close()
	accounted := map[string]bool{}
	for _, e := range b.got.Events() {
		if e.Claim != nil {
			accounted[e.Claim.Target] = true
		} else if e.Gap != nil {
			accounted[e.Gap.Log] = true
		}
	}
	if len(accounted) != maxGaps {
		t.Errorf("only these are accounted for: %v", accounted)
	}
}

func TestDroppedNoticesAreAGap(t *testing.T) {
	b := newBench(t)
	b.write("a.log", "")
	b.follow("jsonl:a.log")
	w := b.tailer.files.watcher
	w.mu.Lock()
	for range maxNotices + 1 {
		w.keep(inotifyEvent{change: written})
	}
	w.mu.Unlock()
	b.expect("log-missing@0")
}
