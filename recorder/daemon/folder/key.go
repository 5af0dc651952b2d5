package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

const publicKeyFile = "public.key"

// linkSuffix, after a socket's path, names a symlink to the folder. It stays when the daemon stops.
const linkSuffix = ".dir"

// Of returns the folder of the daemon that has listened at a socket, or "" if root has named none.
func Of(socket string) Folder {
	if info, err := os.Lstat(socket + linkSuffix); err == nil && ownerOf(info) == 0 {
		target, _ := os.Readlink(socket + linkSuffix)
		return Folder(target)
	}
	if socket == protocol.DefaultSocket {
		return Default // /run is emptied at boot
	}
	return ""
}

// Link makes Of find the folder.
func (f Folder) Link(socket string) error {
	draft := socket + linkSuffix + ".new"
	os.Remove(draft)
	if err := os.Symlink(string(f), draft); err != nil {
		return err
	}
	return os.Rename(draft, socket+linkSuffix)
}

// PublicKeys returns the daemon's key and then its former ones. It returns none unless only root can change them.
func (f Folder) PublicKeys() (keys []token.PublicKey) {
	if f == "" {
		return nil
	}
	for _, path := range []string{f.path() + "/", f.path(publicKeyFile)} { // the folder may be a symlink
		if info, err := os.Lstat(path); err != nil || !isRoots(info) {
			return nil
		}
	}
	text, _ := os.ReadFile(f.path(publicKeyFile)) // runs are then untrusted
	for word := range strings.FieldsSeq(string(text)) {
		if key, err := token.ParsePublicKey(word); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// KeyPath names the file of the machine key.
func (f Folder) KeyPath() string { return f.path("signing.key") }

// Key returns the machine key, making it on first use, and publishes its public half.
func (f Folder) Key() (token.Key, error) {
	path := f.KeyPath()
	if info, err := os.Stat(path); err == nil && (ownerOf(info) != 0 || info.Mode()&0o077 != 0) {
		return token.Key{}, fmt.Errorf("others than root can get at the key %s; delete it and %s to have a new one made, or else chown it to root and chmod it to 600", path, publicKeyFile)
	}
	key, err := token.LoadOrCreateKey(path)
	if err != nil {
		return key, err
	}
	former := f.PublicKeys()
	text := key.Public() + "\n"
	for _, old := range slices.DeleteFunc(former, func(k token.PublicKey) bool { return k == key.Public() }) {
		text += old + "\n"
	}
	draft := f.path(publicKeyFile + ".new")
	if err := errors.Join(os.WriteFile(draft, []byte(text), 0o644), os.Chmod(draft, 0o644)); err != nil {
		return key, err
	}
	return key, os.Rename(draft, f.path(publicKeyFile))
}

// isRoots is false of a symlink, whose mode lets everyone write.
func isRoots(info fs.FileInfo) bool { return ownerOf(info) == 0 && info.Mode()&0o022 == 0 }
