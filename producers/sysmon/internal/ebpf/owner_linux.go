package ebpf

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

// AsOwner runs read with an owner's rights, or with this process's if there is none. Only one thread's
// effective ids change, so the owner can neither signal nor trace it.
func AsOwner(owner *backend.Owner, read func() error) error {
	if owner == nil {
		return read()
	}
	groups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	own := backend.Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	for _, group := range groups {
		own.Groups = append(own.Groups, uint32(group))
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := setGroups(owner); err != nil {
		return fmt.Errorf("taking a user's groups: %w", err)
	}
	defer func() { // read may panic
		if err := errors.Join(setEffective(unix.SYS_SETRESUID, own.UID), setGroups(&own)); err != nil {
			log.Fatal("a thread is left with a user's credentials: ", err)
		}
	}()
	if err := setEffective(unix.SYS_SETRESUID, owner.UID); err != nil {
		return err
	}
	return read()
}

// These make the calls themselves, as package syscall would change every thread.

func setGroups(to *backend.Owner) error {
	if _, _, errno := unix.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(to.Groups)), uintptr(unsafe.Pointer(unsafe.SliceData(to.Groups))), 0); errno != 0 {
		return errno
	}
	return setEffective(unix.SYS_SETRESGID, to.GID)
}

func setEffective(call uintptr, id uint32) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}
