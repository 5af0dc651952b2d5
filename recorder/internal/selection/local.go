package selection

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/export"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
)

// Local is the Source of this machine's store and files.
type Local struct {
	Store *store.Store
	Trust token.Trust
}

// List implements Source.
func (l Local) List(prefix string) ([]archive.Entry, error) { return l.Store.List(prefix, l.Trust) }

// File implements Source, for a run file or an export. Damage is listed as a run of its own.
func (l Local) File(name string) ([]archive.Entry, bool, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, false, nil
	}
	if info.IsDir() {
		return nil, true, fmt.Errorf("%s is a folder; name the run files in it, or give it as --store", name)
	}
	files, err := export.Open(name)
	entries := make([]archive.Entry, len(files))
	for i, file := range files {
		entries[i] = file.Entry(l.Trust)
	}
	if err != nil {
		entries = append(entries, archive.Missing(filepath.Base(name), name, err.Error()))
	}
	return entries, true, nil
}
