package auditlog

import (
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/acrec/acrec/bus/event"
)

func compressed(path string) bool {
	return slices.Contains([]string{".gz", ".zst", ".zstd", ".bz2", ".xz", ".zip"}, strings.ToLower(filepath.Ext(path)))
}

// decompressed returns the content of a file, by the extension of its name.
func decompressed(path string, content io.Reader) (io.ReadCloser, error) {
	// The limit is that of the zstd program, and keeps a small file from asking for gigabytes.
	const maxWindow = 128 << 20
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		return gzip.NewReader(content)
	case ".zst", ".zstd":
		decoder, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	if compressed(path) {
		return nil, errors.New("only gzip and zstd are read; unpack it first")
	}
	return io.NopCloser(content), nil
}

func (set *fileSet) readWhole(m match, f *logFile) {
	defer f.file.Close()
	set.byInode[inodeOf(f.info)] = f
	f.reader.announce()
	content, err := decompressed(m.path, io.LimitReader(f.file, f.info.Size()))
	if err == nil {
		defer content.Close()
		err = f.reader.readFrom(content)
	}
	if err != nil {
		m.source.unreadable[m.path] = err
	}
	f.reader.close()
	f.reader.bytes = nil
}

// readNewArchives reads the compressed logs that the run wrote. They cannot be
// followed as they grow. One that rotation made of a plain log has been read already.
func (set *fileSet) readNewArchives() {
	for _, m := range set.matches() {
		if !compressed(m.path) || set.oldArchives[inodeOf(m.info)] || set.byInode[inodeOf(m.info)] != nil {
			continue
		}
		plain := strings.TrimSuffix(m.path, filepath.Ext(m.path))
		original, _ := event.Unrotated(plain)
		if set.hasRead(plain) || set.hasRead(original) {
			continue
		}
		if f := openLog(m); f != nil {
			set.readWhole(m, f)
		}
	}
}

func (set *fileSet) hasRead(path string) bool {
	return set.byPath[path] != nil || set.releasedPaths[path]
}
