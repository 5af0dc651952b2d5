package alert

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
)

func TestABacklogKeepsEveryFrameInBoundedMemory(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		b := backlog{dir: dir, limit: 20}
		var want [][]byte
		take := func() {
			run, frame, err := b.next()
			if err != nil || run != string(want[0]) || !bytes.Equal(frame, want[0]) {
				t.Fatalf("got %q of %q (%v), want %q", frame, run, err, want[0])
			}
			want = want[1:]
		}
		for _, frame := range rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 1, 30)).Draw(t, "frames") {
			b.add(string(frame), frame)
			if want = append(want, frame); rapid.Bool().Draw(t, "take") {
				take()
			}
			if b.inMemory > b.limit {
				t.Fatalf("%d bytes are in memory", b.inMemory)
			}
		}
		for b.len() > 0 {
			take()
		}
		if left, _ := os.ReadDir(dir); len(want)+len(left) > 0 || b.file != nil {
			t.Fatalf("%d frames were lost, and %v is left", len(want), left)
		}
	})
}

func TestAStormIsCountedAndBlocksNobody(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := NewPrinter(w)
	p.writing.Lock() // as if nobody were reading
	for i := range 5000 {
		p.Notice(compliance.Notice{Type: compliance.NoticeFinding, Finding: &compliance.Finding{Message: fmt.Sprint("read \x1b[2J", i)}})
	}
	p.writing.Unlock()
	p.Close()
	w.Close()
	out, _ := io.ReadAll(r)
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if len(lines) != maxLines+1 || !strings.HasSuffix(lines[0], `read \x1b[2J0`) || !strings.Contains(lines[maxLines], "and 4980 more") {
		t.Errorf("printed:\n%s", out)
	}
}

func TestAFrameThatCannotBeReadIsToldOnce(t *testing.T) {
	var failures []error
	w := Watch(Options{Failed: func(err error) { failures = append(failures, err) }})
	w.Frame("run", []byte("no frame at all"))
	w.Frame("run", []byte("nor is this one"))
	w.Finish(event.Run{})
	if len(failures) != 1 {
		t.Errorf("got %v", failures)
	}
}
