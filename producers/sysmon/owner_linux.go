package sysmon

import (
	"os"
	"syscall"
	"time"
)

// isRootsSince reports whether only root can change a file, and has not since a time.
func isRootsSince(file string, since time.Time) bool {
	var stat syscall.Stat_t
	if syscall.Stat(file, &stat) != nil {
		return false
	}
	const othersWrite os.FileMode = 0o022
	return stat.Uid == 0 && os.FileMode(stat.Mode)&othersWrite == 0 && time.Unix(stat.Ctim.Unix()).Before(since)
}
