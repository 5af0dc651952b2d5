package auditlog

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// mayBeWritten reports whether some process may have a deleted file open for writing. The kernel grants
// a read lease only if none has. It tells only the file's owner and root, so others go by an hour's silence.
func mayBeWritten(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case err == nil:
		return false // closing the file ends the lease
	case errors.Is(err, unix.EAGAIN):
		return true
	}
	info, err := file.Stat()
	return err == nil && time.Since(info.ModTime()) < time.Hour
}
