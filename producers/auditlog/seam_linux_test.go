package auditlog

import (
	"os"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

func TestALogThatIsLateIsAnOpenGap(t *testing.T) {
	b := newBench(t)
	b.follow("jsonl:a.log")
	if open := b.tailer.Seam(); len(open) != 1 || open[0].Kind != event.GapLogMissing {
		t.Errorf("open gaps %+v", open)
	}
	b.append("a.log", reads("a"))
	if open := b.tailer.Seam(); open != nil {
		t.Errorf("open gaps %+v", open)
	}
	b.expect("a")
}

func TestALostLogIsAGapOfItsOwnSegment(t *testing.T) {
	b := newBench(t)
	b.follow("jsonl:*.log")
	b.write("a.log", reads("a"))
	b.must(os.Remove(b.path("a.log")))
	b.tailer.Seam()
	b.write("b.log", reads("b"))
	b.tailer.Seam()
	b.expect("log-missing@0 b")
}

func TestEachSegmentHasItsOwnFaultsAndCounts(t *testing.T) {
	b := newBench(t)
	b.follow("jsonl:a.log")
	for range maxGaps + 5 {
		b.append("a.log", reads("a")+"{broken\n")
		before := len(b.published())
		if b.tailer.Seam(); len(b.published()) != before+2 {
			t.Fatalf("published %v", b.published())
		}
	}
	b.tailer.Close()
	var records int64
	for _, e := range b.got.Events() {
		if e.Note != nil && e.Note.Log != nil {
			records += e.Note.Log.Records
		}
	}
	if records != 2*(maxGaps+5) {
		t.Errorf("the notes count %d records", records)
	}
}

func TestADeletedLogIsLetGoOnceNobodyWritesIt(t *testing.T) {
	b := newBench(t)
	b.follow("jsonl:a.log")
	writer, err := os.Create(b.path("a.log"))
	b.must(err)
	b.look()
	b.must(os.Remove(b.path("a.log")))
	b.tailer.Seam()
	b.tailer.Seam()
	_, err = writer.WriteString(reads("a"))
	b.must(err)
	b.must(writer.Close())
	if b.tailer.Seam(); len(b.tailer.files.all) != 0 {
		t.Error("the deleted log is still open")
	}
	b.append("a.log", reads("b"))
	b.expect("a b")
}
