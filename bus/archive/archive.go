// Package archive reads the sealed file that holds one run, and hands the run
// to projections. It knows nothing of where files are kept.
package archive

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/acrec/acrec/bus/internal/runfile"
)

// Extension ends the name of a run file.
const Extension = ".acrec"

// NewID makes a random run id.
func NewID() string { return strings.ToLower(rand.Text()[:runfile.IDLength]) }

// A Seal is a signer's statement of what a run holds.
type Seal = runfile.Seal

// A File is a run file, whole or damaged. It holds no descriptor between uses,
// so any number can be open.
type File struct {
	name string
	open func() (*io.SectionReader, func(), error)
}

// Open refers to the run file at path.
func Open(path string) *File { return OpenSection(path, 0, -1) }

// OpenSection refers to a run file that lies within a larger file.
func OpenSection(path string, offset, size int64) *File {
	return &File{name: path, open: func() (*io.SectionReader, func(), error) {
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, nil, errors.New("it is not a regular file")
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		length := size
		if length < 0 {
			length = info.Size()
		}
		return io.NewSectionReader(file, offset, length), func() { file.Close() }, nil
	}}
}

// OpenReader refers to a run file by its content. The name is for messages.
func OpenReader(name string, r io.ReaderAt, size int64) *File {
	return &File{name: name, open: func() (*io.SectionReader, func(), error) {
		return io.NewSectionReader(r, 0, size), func() {}, nil
	}}
}

// Seal reads and checks the seal alone.
func (f *File) Seal() (*Seal, error) {
	r, done, err := f.open()
	if err != nil {
		return nil, err
	}
	defer done()
	return runfile.ReadSeal(r)
}

// Verify checks every byte of the file against its seal.
func (f *File) Verify() (*Seal, error) {
	return f.check(func(runfile.Span, []byte) error { return nil })
}

// Frames calls visit with each frame, whose bytes are valid during the call.
// Only a nil result says that they were the sealed ones.
func (f *File) Frames(visit func(data []byte) error) error {
	_, err := f.check(func(_ runfile.Span, data []byte) error { return visit(data) })
	return err
}

// WriteTo copies the file's bytes, unchecked.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	r, done, err := f.open()
	if err != nil {
		return 0, err
	}
	defer done()
	return io.Copy(w, r)
}

// Size is the length of the file.
func (f *File) Size() (int64, error) {
	r, done, err := f.open()
	if err != nil {
		return 0, err
	}
	defer done()
	return r.Size(), nil
}

func (f *File) check(visit func(runfile.Span, []byte) error) (*Seal, error) {
	r, done, err := f.open()
	if err != nil {
		return nil, err
	}
	defer done()
	return runfile.Check(r, visit)
}
