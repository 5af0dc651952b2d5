package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/bus/internal/stream"
)

// A salvage is one reading of an unsealed stream.
type salvage struct {
	dir     string
	start   event.RunStart
	damaged bool
}

// maxHole bounds the frames that one damaged frame number can declare lost.
const maxHole = 1 << 16

// copyTo writes the frames that can be read, and a gap in place of each that cannot.
func (s *salvage) copyTo(file *runfile.Writer, scratch string) error {
	defer os.RemoveAll(scratch)
	err := s.frames(scratch, func(data []byte) error {
		header, err := frame.ReadHeader(data)
		number := header.Number
		if err != nil || number <= file.Frames() || number > file.Frames()+maxHole {
			s.damaged = true
			return nil
		}
		for file.Frames()+1 < number {
			if err := s.addGap(file, "a frame of the interrupted stream was lost"); err != nil {
				return err
			}
		}
		if number == 1 && s.start.Host == "" {
			s.readStart(data)
		}
		return file.Add(data)
	})
	switch {
	case errors.Is(err, stream.ErrUnreadable):
		return s.addGap(file, err.Error())
	case err == nil && file.Frames() == 0:
		return s.addGap(file, "the interrupted stream was empty")
	}
	return err
}

// frames reads the stream, or the journal of a mirror.
func (s *salvage) frames(scratch string, visit func(data []byte) error) error {
	if dir := filepath.Join(s.dir, streamFolder); s.start.Daemon == nil || !isMissing(dir) {
		return stream.Salvage(dir, scratch, visit)
	}
	file, _ := os.Open(filepath.Join(s.dir, journalFile)) // without it the run is empty, which is a gap
	defer file.Close()
	return journalFrames(file, visit)
}

func (s *salvage) addGap(file *runfile.Writer, reason string) error {
	s.damaged = true
	gap := event.NewGap(event.SourceRecorder, event.GapDamaged, reason, event.Everything)
	gap.Time = s.start.Time + 1
	return file.Add(frame.Of(file.Frames()+1, gap))
}

// readStart takes the run's description from its first frame, for want of a whole startFile.
func (s *salvage) readStart(first []byte) {
	if start, err := frame.ReadStart(first); err == nil && start != nil && start.ID == s.start.ID {
		s.start = *start
	}
}
