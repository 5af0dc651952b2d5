// Package export packs any number of run files into one portable file. It knows
// nothing of what is in them: each is still checked by its own seal.
//
// An export is a version byte, "acrec-export\r\n" and a 4-byte count, then each
// run file, unchanged, after its 8-byte length. Numbers are big-endian. Nothing
// follows the last run, so no byte can change or go missing unnoticed.
package export

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/durable"
)

const (
	version = 1
	// The line ending shows up a transfer that rewrote the file as text.
	name       = "acrec-export\r\n"
	headerSize = 1 + len(name) + 4
	lengthSize = 8
	// MaxRuns bounds the runs in one export.
	MaxRuns = 1_000_000
	// smallestRun is less than any run file: a seal alone is longer.
	smallestRun = 200
)

// Write writes an export. The same runs always give the same bytes.
func Write(w io.Writer, runs []*archive.File) error {
	if len(runs) == 0 || len(runs) > MaxRuns {
		return fmt.Errorf("an export holds from 1 to %d runs, not %d", MaxRuns, len(runs))
	}
	if _, err := w.Write(binary.BigEndian.AppendUint32(append([]byte{version}, name...), uint32(len(runs)))); err != nil {
		return err
	}
	for _, run := range runs {
		size, err := run.Size()
		if err == nil {
			err = binary.Write(w, binary.BigEndian, size)
		}
		if err == nil {
			_, err = run.WriteTo(w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Save writes an export that takes its name only when it is whole and synced.
func Save(path string, runs []*archive.File) error {
	draft := filepath.Join(filepath.Dir(path), "."+archive.NewID())
	defer os.Remove(draft)
	err := durable.Write(draft, func(w io.Writer) error { return Write(w, runs) })
	if err == nil {
		err = durable.Rename(draft, path)
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok && cause.Path == draft {
		return fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	return err
}

// Open returns the runs in an export, unchecked. Any other file is taken as one
// run file. With an error it also returns the runs that lie before the damage.
func Open(path string) ([]*archive.File, error) {
	single := []*archive.File{archive.Open(path)}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return single, nil // reading it will say what is wrong
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var header [headerSize]byte
	if _, err := file.ReadAt(header[:], 0); err != nil || string(header[1:1+len(name)]) != name {
		return single, nil
	}
	count := binary.BigEndian.Uint32(header[1+len(name):])
	switch {
	case header[0] > version:
		return nil, fmt.Errorf("the export is in format %d, and this acrec reads format %d: upgrade acrec", header[0], version)
	case header[0] != version || count == 0 || count > MaxRuns:
		return nil, errors.New("the export's header is broken")
	}
	return sections(file, info.Size(), count)
}

func sections(file *os.File, end int64, count uint32) ([]*archive.File, error) {
	var runs []*archive.File
	offset := int64(headerSize)
	for range count {
		var length [lengthSize]byte
		_, err := file.ReadAt(length[:], offset)
		size := int64(binary.BigEndian.Uint64(length[:]))
		if offset += lengthSize; err != nil || size < smallestRun || size > end-offset {
			return runs, fmt.Errorf("the export is cut short or broken after %d of its %d runs", len(runs), count)
		}
		runs = append(runs, archive.OpenSection(file.Name(), offset, size))
		offset += size
	}
	if offset != end {
		return runs, fmt.Errorf("the export has %d bytes after its last run", end-offset)
	}
	return runs, nil
}
