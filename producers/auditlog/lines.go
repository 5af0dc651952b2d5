package auditlog

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// maxRecord bounds one record. Agents log whole images on a line, of a few MB.
const maxRecord = 64 << 20

// A line is the text between two line ends, or a span that could not be read.
type line struct {
	text         string
	offset, size int64
	fault        string
}

// A splitter cuts bytes into lines, however they are divided among writes.
type splitter struct {
	emit func(line)
	// wide is the byte order of UTF-16 text, and nil for any other.
	wide    binary.ByteOrder
	sniffed bool
	// pending is the unfinished line, which begins at offset once dropped bytes
	// of it, if it is too long, are counted.
	pending         []byte
	offset, dropped int64
	// zeros is the length of the NUL padding that ends at offset.
	zeros int64
}

const byteOrderMark = "\ufeff"

// sniff recognises UTF-16 by its mark, or by the zero byte of a first ASCII character.
func sniff(head []byte) binary.ByteOrder {
	switch {
	case len(head) < 2:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		return binary.LittleEndian
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0 && len(head) > 2 && head[2] == 0:
		return binary.BigEndian
	}
	return nil
}

func decode(data []byte, wide binary.ByteOrder) string {
	if wide == nil {
		return strings.TrimPrefix(string(data), byteOrderMark)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = wide.Uint16(data[2*i:])
	}
	return strings.TrimPrefix(string(utf16.Decode(units)), byteOrderMark)
}

func (s *splitter) write(data []byte) {
	if !s.sniffed {
		if s.pending = append(s.pending, data...); len(s.pending) < 3 {
			return
		}
		data, s.pending = s.pending, nil
		s.wide, s.sniffed = sniff(data), true
	}
	if s.wide != nil && len(s.pending)%2 == 1 {
		data = append([]byte{s.pending[len(s.pending)-1]}, data...)
		s.pending = s.pending[:len(s.pending)-1]
	}
	for data = s.skipPadding(data); len(data) > 0; data = s.skipPadding(data) {
		end, next := s.lineEnd(data)
		if end < 0 {
			s.keep(data)
			return
		}
		s.finish(data[:end], next-end)
		data = data[next:]
	}
}

// lineEnd returns where the first line feed begins and ends, or -1.
func (s *splitter) lineEnd(data []byte) (end, next int) {
	if s.wide == nil {
		end = bytes.IndexByte(data, '\n')
		return end, end + 1
	}
	for i := 0; i+1 < len(data); i += 2 {
		if s.wide.Uint16(data[i:]) == '\n' {
			return i, i + 2
		}
	}
	return -1, 0
}

// skipPadding passes over NULs at the start of a line. A writer that does not
// append leaves as many of them as the file held before it was truncated.
func (s *splitter) skipPadding(data []byte) []byte {
	if s.wide != nil || len(s.pending) > 0 || s.dropped > 0 {
		return data
	}
	rest := bytes.TrimLeft(data, "\x00")
	s.zeros += int64(len(data) - len(rest))
	s.offset += int64(len(data) - len(rest))
	if len(rest) > 0 {
		s.reportPadding()
	}
	return rest
}

const faultPadding = "NUL bytes stand where records should"

func (s *splitter) reportPadding() {
	if s.zeros > 0 {
		s.emit(line{offset: s.offset - s.zeros, size: s.zeros, fault: faultPadding})
		s.zeros = 0
	}
}

func (s *splitter) keep(data []byte) {
	if s.pending = append(s.pending, data...); len(s.pending) > maxRecord {
		whole := len(s.pending) &^ 1
		s.dropped += int64(whole)
		s.pending = bytes.Clone(s.pending[whole:])
	}
}

// finish ends the pending line with its last bytes, and a line end of that width.
func (s *splitter) finish(data []byte, width int) {
	if len(s.pending) > 0 {
		data = append(s.pending, data...)
	}
	l := line{offset: s.offset, size: s.dropped + int64(len(data))}
	s.offset += l.size + int64(width)
	s.pending, s.dropped = nil, 0
	if l.size > maxRecord {
		l.fault = "the record is longer than 64 MiB"
	} else {
		l.text = strings.TrimRight(decode(data, s.wide), "\r")
	}
	if strings.IndexByte(l.text, 0) >= 0 {
		i := strings.LastIndexByte(l.text, 0)
		size := min(int64(i+1), l.size)
		s.emit(line{offset: l.offset, size: size, fault: faultPadding})
		l = line{text: l.text[i+1:], offset: l.offset + size, size: l.size - size}
	}
	s.emit(l)
}

// flush gives up waiting for the end of the last line.
func (s *splitter) flush() {
	s.reportPadding()
	// A file with no line feed at all may end its lines as old Macs did.
	if whole := s.pending; s.offset == 0 && s.wide == nil && bytes.IndexByte(whole, '\r') >= 0 {
		s.pending, s.sniffed = nil, true
		s.write(bytes.ReplaceAll(whole, []byte("\r"), []byte("\n")))
	}
	if len(s.pending) > 0 || s.dropped > 0 {
		s.finish(nil, 0)
	}
}
