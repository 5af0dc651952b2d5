// Package export packs any number of run files into one portable file. It never
// unpacks a run: each is still checked by its own seal. docs/reference/run-format.md
// describes the bytes.
package export

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/acrec/acrec/bus/archive"
)

const (
	version = 1
	// The line ending shows up a transfer that rewrote the file as text.
	name       = "acrec-export\r\n"
	lengthSize = 8
	maxRuns    = 1_000_000
	// smallestRun is less than any run file: a seal alone is longer.
	smallestRun = 200
)

type header struct {
	Version byte
	Name    [len(name)]byte
	Count   uint32
	// Digest is of the runs' seals.
	Digest [sha256.Size]byte
}

// Write writes an export. The same runs always give the same bytes.
func Write(w io.Writer, runs []*archive.File) error {
	if len(runs) == 0 || len(runs) > maxRuns {
		return fmt.Errorf("an export holds from 1 to %d runs, not %d", maxRuns, len(runs))
	}
	digest, err := digestOf(runs)
	if err == nil {
		err = binary.Write(w, binary.BigEndian, header{version, [len(name)]byte([]byte(name)), uint32(len(runs)), digest})
	}
	for i := 0; err == nil && i < len(runs); i++ {
		err = writeRun(w, runs[i])
	}
	return err
}

func writeRun(w io.Writer, run *archive.File) error {
	size, err := run.Size()
	if err == nil {
		err = binary.Write(w, binary.BigEndian, size)
	}
	if err == nil {
		_, err = run.WriteTo(w)
	}
	return err
}

func digestOf(runs []*archive.File) (digest [sha256.Size]byte, err error) {
	hash := sha256.New()
	for _, run := range runs {
		seal, err := run.Seal()
		if err != nil {
			return digest, err
		}
		fmt.Fprintln(hash, seal.Text)
	}
	return [sha256.Size]byte(hash.Sum(nil)), nil
}

// Open returns the runs in an export, for the caller to check. Any other file is
// taken as one run file. With an error it also returns the runs that it could find.
func Open(path string) ([]*archive.File, error) {
	file, h := open(path)
	if file == nil {
		return []*archive.File{archive.Open(path)}, nil // reading it will say what is wrong
	}
	defer file.Close()
	switch {
	case h.Version > version:
		return nil, fmt.Errorf("the export is in format %d, and this acrec reads format %d: upgrade acrec", h.Version, version)
	case h.Version != version || h.Count == 0:
		return nil, errors.New("the export's header is cut short or broken")
	case h.Count > maxRuns:
		return nil, fmt.Errorf("the export claims more than the limit of %d runs", maxRuns)
	}
	runs, err := sections(file, h.Count)
	if err != nil {
		return runs, err
	}
	// A run whose seal is broken says so itself.
	if digest, broken := digestOf(runs); broken == nil && digest != h.Digest {
		return runs, errors.New("the export's runs are not the ones that it was made of")
	}
	return runs, nil
}

// Digest identifies the runs that an export was made of, so that a damaged copy
// can be told to be a copy of a whole one. It is empty for any other file.
func Digest(path string) string {
	file, h := open(path)
	if file == nil {
		return ""
	}
	defer file.Close()
	if h.Version != version || h.Count == 0 {
		return ""
	}
	return hex.EncodeToString(h.Digest[:])
}

// open returns no file unless path begins as an export does. A header that is cut short has no Count.
func open(path string) (*os.File, header) {
	var h header
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, h
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, h
	}
	data := make([]byte, binary.Size(h))
	_, cut := io.ReadFull(file, data)
	if _, err := binary.Decode(data, binary.BigEndian, &h); err != nil || string(h.Name[:]) != name {
		file.Close()
		return nil, h
	}
	if cut != nil {
		h.Count = 0
	}
	return file, h
}

func sections(file *os.File, count uint32) ([]*archive.File, error) {
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var runs []*archive.File
	offset := int64(binary.Size(header{}))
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
