// Package folder is the layout of the daemon's folder, for the daemon that writes it and the commands that read it.
//
//	signing.key        the machine key
//	public.key         its public half, and then those of former keys; anyone can read it
//	users/UID          a store with the whole copy of each run of that user
//	users/UID/handed   a store with the user's own copy, of the runs in which something was withheld
//	index/UID/STORE/   an empty file for each run that is held for one of the user's stores; that user can read it
//	sent/ID            a note that the hub has a run
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/acrec/acrec/bus/store"
)

// Default is the daemon's folder, unless it is told otherwise.
const Default Folder = "/var/lib/acrec"

// A Folder is where the daemon keeps runs.
type Folder string

func (f Folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func decimal(uid uint32) string { return strconv.FormatUint(uint64(uid), 10) }

// Whole is the store of a user's whole copies.
func (f Folder) Whole(uid uint32) *store.Store { return store.At(f.path("users", decimal(uid))) }

// Handed is the store of the copies that differ from the whole ones. Delete a whole copy before its handed one.
func (f Folder) Handed(uid uint32) *store.Store {
	return store.At(f.path("users", decimal(uid), "handed"))
}

// Sent names the note that the hub has a run.
func (f Folder) Sent(id string) string { return f.path("sent", id) }

// Users lists those who have a store.
func (f Folder) Users() []uint32 {
	uids, _ := f.users() // the daemon can read its own folder
	return uids
}

func (f Folder) users() (uids []uint32, err error) {
	entries, err := os.ReadDir(f.path("users"))
	for _, entry := range entries {
		if uid, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil {
			uids = append(uids, uint32(uid))
		}
	}
	return uids, err
}

// Stores returns every user's store of whole copies, and the folder itself, in case root has recorded into it.
func (f Folder) Stores() (stores []*store.Store, err error) {
	uids, err := f.users()
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s is the daemon's folder, and only root can read its runs; yours are in your own store", f)
	}
	for _, uid := range uids {
		stores = append(stores, f.Whole(uid))
	}
	return append(stores, store.At(string(f))), err
}

// Around returns the daemon's folder that a store is, or is a user's part of. If there is none it returns "".
func Around(storeDir string) Folder {
	f := Folder(storeDir)
	if parent := filepath.Dir(storeDir); filepath.Base(parent) == "users" {
		f = Folder(filepath.Dir(parent))
	}
	for _, name := range []string{publicKeyFile, "users", "index"} {
		// Were a user's files enough, a program could pass its store off as the daemon's, and have it go unchecked.
		if info, err := os.Lstat(f.path(name)); err != nil || ownerOf(info) != 0 {
			return ""
		}
	}
	return f
}
