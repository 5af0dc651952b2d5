package scan

import (
	"fmt"
	"io"
	"os"

	"github.com/acrec/acrec/guard/yamlfile"
)

// ReadFile reads a script as UTF-8 with plain line ends, however an editor saved
// it, and leaves other encodings as they are. Run what it returns, not the file:
// with CRLF a shell would ignore "set -e".
func ReadFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, MaxSize>>20)
	}
	if text, err := yamlfile.Text(name, data); err == nil {
		return []byte(text), nil
	}
	return data, nil
}
