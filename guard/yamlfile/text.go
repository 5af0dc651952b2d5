package yamlfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Text decodes a text file as editors save them: UTF-8 or UTF-16, with or
// without a byte order mark, and with any line ending. Lines end in "\n" in the
// result. Other encodings are refused, as a guess could misread a path.
func Text(name string, data []byte) (string, error) {
	if order, ok := utf16Order(data); ok {
		decoded, err := decodeUTF16(data, order)
		if err != nil {
			return "", &Error{File: name, Err: err}
		}
		data = decoded
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.Contains(line, "\x00") {
			return "", Errorf(name, number, "this is not a text file: it holds a NUL byte")
		}
		if !utf8.ValidString(line) {
			return "", Errorf(name, number, "this line is not UTF-8; save the file as UTF-8")
		}
	}
	return text, nil
}

// utf16Order goes by the byte order mark, or by the zero half of a first
// character that is ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}

func decodeUTF16(data []byte, order unicode.Endianness) ([]byte, error) {
	decoded, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
		return nil, errors.New("this looks like UTF-16, but is cut or damaged; save the file as UTF-8")
	}
	return decoded, nil
}
