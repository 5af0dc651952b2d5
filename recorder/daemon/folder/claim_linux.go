package folder

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// Claim makes the daemon's folder, checks it and locks it. It returns the folder by its real path.
func Claim(dir string) (Folder, io.Closer, error) {
	path, err := MakeSafe(dir)
	if err != nil {
		return "", nil, err
	}
	f := Folder(path)
	entries, err := os.ReadDir(path)
	_, noLock := os.Stat(f.path("lock"))
	holdsOtherFiles := len(entries) > 0 && noLock != nil && !onlyKeyOrLostFound(entries)
	if err == nil && holdsOtherFiles {
		err = fmt.Errorf("%s holds other files; give the daemon a folder of its own with --dir", path)
	}
	if err != nil {
		return "", nil, err
	}
	lock, err := Lock(f.path("lock"))
	if errors.Is(err, ErrLocked) {
		err = fmt.Errorf("another daemon is using %s; stop it, or give this one its own --dir and --socket", path)
	}
	if err != nil {
		return "", nil, err
	}
	err = errors.Join(makeFolder(f.path("users"), 0o700), makeFolder(f.path("sent"), 0o700), makeFolder(f.path("index"), 0o711), makeFolder(path, 0o755))
	if err != nil {
		lock.Close()
	}
	return f, lock, err
}

// onlyKeyOrLostFound is true of a new file system, and of a folder in which the key was put beforehand.
func onlyKeyOrLostFound(entries []fs.DirEntry) bool {
	for _, entry := range entries {
		if entry.Name() != "signing.key" && entry.Name() != "lost+found" {
			return false
		}
	}
	return true
}

// ErrLocked is the error for a lock that another process has.
var ErrLocked = errors.New("it is locked")

// Lock locks a file that only root can open, so that no user can keep the daemon from starting.
func Lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return file, nil
	}
	if file.Close(); errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, err
}

// MakeSafe makes a folder if need be, and returns its real path. It fails if anyone but root
// could write there, or put another folder in its place.
func MakeSafe(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := checkAbove(dir); err != nil {
		return "", err
	}
	defer unix.Umask(unix.Umask(0o022)) // every user must get through
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !isRoots(info) {
		return "", errWritable(dir)
	}
	return dir, checkAbove(dir)
}

// checkAbove allows a folder such as /var/tmp, in which nobody can move what is root's.
func checkAbove(path string) error {
	for ; path != "/"; path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if err != nil {
			continue // it is yet to be made
		}
		onlyOwnerMatters := info.Mode()&(fs.ModeSticky|fs.ModeSymlink) != 0
		if safe := isRoots(info) || onlyOwnerMatters && ownerOf(info) == 0; !safe {
			return errWritable(path)
		}
	}
	return nil
}

func errWritable(path string) error {
	return fmt.Errorf("others than root can write to %s, and so could replace the daemon's files; choose a folder that is root's alone", path)
}

// letSearch lets one user through a folder of root's, by an access control list as acl(5) describes.
func letSearch(dir string, uid uint32) error {
	const version, nobody = 2, ^uint32(0)
	const owner, user, group, mask, other = 0x01, 0x02, 0x04, 0x10, 0x20
	type entry struct {
		Tag, Permissions uint16
		ID               uint32
	}
	list, err := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian,
		[]entry{{owner, 0o7, nobody}, {user, 0o1, uid}, {group, 0, nobody}, {mask, 0o1, nobody}, {other, 0, nobody}})
	if err != nil {
		return err
	}
	return unix.Setxattr(dir, "system.posix_acl_access", list, 0)
}
