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

func TestRunsThatChangePlacesAreFound(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "export"), twoRuns(t)
	if n, err := verify(t, path, data); n != 2 || err != nil {
		t.Fatalf("the export itself gave %d runs and %v", n, err)
	}
	first, second := bytes.Index(data, []byte("\x01acrec-run"))-lengthSize, bytes.LastIndex(data, []byte("\x01acrec-run"))-lengthSize
	for name, runs := range map[string][]byte{
		"swapped": slices.Concat(data[second:], data[first:second]), "one in place of the other": slices.Concat(data[second:], data[second:]),
	} {
		if _, err := verify(t, path, slices.Concat(data[:first], runs)); err == nil || !strings.Contains(err.Error(), "not the ones") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestACutCopyHasTheDigestOfTheWhole(t *testing.T) {
	digest := func(data []byte) string {
		path := filepath.Join(t.TempDir(), "export")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return Digest(path)
	}
	data := twoRuns(t)
	if whole := digest(data); whole == "" || digest(data[:100]) != whole || digest(twoRuns(t)) == whole || digest(data[:30]) != "" {
		t.Errorf("whole %q, cut %q, cut within its header %q", whole, digest(data[:100]), digest(data[:30]))
	}
}

func TestANewerFormatSaysToUpgrade(t *testing.T) {
	data := twoRuns(t)
	data[0]++
	if _, err := verify(t, filepath.Join(t.TempDir(), "export"), data); err == nil || !strings.Contains(err.Error(), "upgrade acrec") {
		t.Errorf("got %v", err)
	}
}
