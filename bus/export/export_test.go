package export

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

func twoRuns(t *testing.T) []byte {
	var files []*archive.File
	for range 2 {
		var b bytes.Buffer
		start := event.RunStart{ID: archive.NewID(), Host: "h"}
		w := runfile.NewWriter(&b)
		first := frame.Of(1, &event.Event{Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: &start}})
		if err := errors.Join(w.Add(first), w.Sign(token.NewKey(), start, &event.RunEnd{})); err != nil {
			t.Fatal(err)
		}
		files = append(files, archive.OpenReader("", bytes.NewReader(b.Bytes()), int64(b.Len())))
	}
	var b bytes.Buffer
	if err := Write(&b, files); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// verify returns the number of runs in an export, and its first fault.
func verify(t *testing.T, path string, data []byte) (int, error) {
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	files, err := Open(path)
	for _, file := range files {
		if err == nil {
			_, err = file.Verify()
		}
	}
	return len(files), err
}

func TestEveryChangeAndEveryCutIsFound(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "export"), twoRuns(t)
	if n, err := verify(t, path, data); n != 2 || err != nil {
		t.Fatalf("the export itself gave %d runs and %v", n, err)
	}
	for i := range data {
		for _, bits := range []byte{1, 3} { // 3 turns the count of 2 into 1
			changed := slices.Clone(data)
			changed[i] ^= bits
			if _, err := verify(t, path, changed); err == nil {
				t.Errorf("a change to byte %d went unnoticed", i)
			}
		}
		if _, err := verify(t, path, data[:i]); err == nil {
			t.Errorf("a cut at byte %d went unnoticed", i)
		}
	}
	if _, err := verify(t, path, slices.Concat(data, data)); err == nil {
		t.Error("a second export after the first went unnoticed")
	}
}

func TestANewerFormatSaysToUpgrade(t *testing.T) {
	data := twoRuns(t)
	data[0]++
	if _, err := verify(t, filepath.Join(t.TempDir(), "export"), data); err == nil || !strings.Contains(err.Error(), "upgrade acrec") {
		t.Errorf("got %v", err)
	}
}
