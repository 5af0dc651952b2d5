package folder

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A Held is an entry of the index. With one listing of a folder, and whether or not the
// daemon answers, the index tells a reader which runs its store should have.
type Held struct {
	ID   string
	Live bool
	// Path is the entry's file, which was made when the run began or was sealed.
	Path string
}

const liveSuffix = ".live"

// Name tells the entry from the one that the run had while it was live.
func (h Held) Name() string { return filepath.Base(h.Path) }

// indexOf goes by a digest, as the store's path is only what a client said.
func (f Folder) indexOf(uid uint32, storeDir string) string {
	digest := sha256.Sum256([]byte(storeDir))
	return f.path("index", decimal(uid), fmt.Sprintf("%x", digest[:16]))
}

// Held lists the runs that were recorded for one of a user's stores.
func (f Folder) Held(uid uint32, storeDir string) ([]Held, error) {
	return readIndex(f.indexOf(uid, storeDir))
}

func readIndex(dir string) (all []Held, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		id, live := strings.CutSuffix(entry.Name(), liveSuffix)
		// A run that is being sealed has both entries, and the sealed one sorts first.
		if len(all) == 0 || all[len(all)-1].ID != id {
			all = append(all, Held{id, live, filepath.Join(dir, entry.Name())})
		}
	}
	return all, err
}

func (f Folder) entryOf(start *event.RunStart) string {
	return filepath.Join(f.indexOf(uint32(start.Daemon.UID), start.Protected.Store), start.ID)
}

// Index enters one of the daemon's runs, when it begins and again when it is sealed.
func (f Folder) Index(start *event.RunStart, live bool) error {
	entry := f.entryOf(start)
	if err := makeIndex(filepath.Dir(entry), uint32(start.Daemon.UID)); err != nil {
		return err
	}
	if live {
		return os.WriteFile(entry+liveSuffix, nil, 0o600)
	}
	return markSealed(entry)
}

func markSealed(entry string) error {
	err := os.WriteFile(entry, nil, 0o600)
	if err == nil {
		os.Remove(entry + liveSuffix)
	}
	return err
}

func makeIndex(dir string, uid uint32) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	users := filepath.Dir(dir)
	if err := os.MkdirAll(users, 0o700); err != nil {
		return err
	}
	// Without access control lists, whoever knows a store's path can see the ids of its runs.
	if letSearch(users, uid) != nil {
		if err := os.Chmod(users, 0o711); err != nil {
			return err
		}
	}
	return makeFolder(dir, 0o755)
}

// makeFolder sets the mode whatever the umask.
func makeFolder(path string, mode fs.FileMode) error {
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// Unindex takes a run out of the index. Call it before the run is deleted, and not at the same time as Index.
func (f Folder) Unindex(start *event.RunStart) {
	os.Remove(f.entryOf(start))
	os.Remove(f.entryOf(start) + liveSuffix)
	os.Remove(filepath.Dir(f.entryOf(start))) // if it is empty, as no quota counts it
}

// MendIndex brings a user's entries into line with their runs, after a crash or a deletion by hand.
// It must not run at the same time as Index.
func (f Folder) MendIndex(uid uint32) error {
	parent := f.path("index", decimal(uid))
	stores, _ := os.ReadDir(parent) // the user may have none
	var failures error
	for _, store := range stores {
		dir := filepath.Join(parent, store.Name())
		entries, err := readIndex(dir)
		failures = errors.Join(failures, err)
		for _, held := range entries {
			switch sealed, live := f.Whole(uid).Has(held.ID); {
			case sealed && held.Live:
				failures = errors.Join(failures, markSealed(filepath.Join(dir, held.ID)))
			case !sealed && !live:
				os.Remove(held.Path)
			}
		}
		os.Remove(dir) // if it is empty
	}
	return failures
}
