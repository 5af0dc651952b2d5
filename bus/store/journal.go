package store

import (
	"encoding/binary"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/internal/frame"
)

// journalFile, in a live run's folder, holds its frames and marks, each after its length.
const journalFile = "journal"

// A journal lets other processes follow a live run, since they cannot open its stream. It is
// no evidence: it is not synced, and a follower holds what it has read against the sealed run.
// If it cannot be written, followers learn the rest when the run is sealed.
type journal struct {
	file *os.File
}

func createJournal(dir string) *journal {
	file, _ := os.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return &journal{file}
}

func (j *journal) add(data []byte) {
	if j.file == nil {
		return
	}
	if _, err := j.file.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)); err != nil {
		_ = j.file.Truncate(0) // the evidence needs the room
		j.close()
	}
}

func (j *journal) close() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}

// journalFrames calls visit with each whole frame of a journal. A nil file has none.
func journalFrames(file *os.File, visit func(data []byte) error) error {
	for offset, more := int64(0), true; more; {
		var records [][]byte
		records, offset, more = readJournal(file, offset)
		for _, data := range records {
			if _, isMark := frame.ReadMark(data); isMark {
				continue
			}
			if err := visit(data); err != nil {
				return err
			}
		}
	}
	return nil
}

// readJournal returns about a batch of whole records from an offset on, and the offset after them.
func readJournal(file *os.File, offset int64) (records [][]byte, next int64, more bool) {
	const batch = 1 << 20
	for next = offset; next-offset < batch; {
		var length [4]byte
		_, err := file.ReadAt(length[:], next)
		size := binary.BigEndian.Uint32(length[:])
		if err != nil || size == 0 || size > frame.MaxSize {
			return records, next, false
		}
		data := make([]byte, size)
		if _, err := file.ReadAt(data, next+4); err != nil {
			return records, next, false
		}
		records, next = append(records, data), next+4+int64(size)
	}
	return records, next, true
}
