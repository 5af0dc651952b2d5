//go:build !linux

package auditlog

import "os"

// Recording needs Linux, and logs that are read whole need no watcher.
type watcher struct{}

func newWatcher([]*source) *watcher { return nil }

func (*watcher) take() []inotifyEvent { return nil }

func (*watcher) close() error { return nil }

func mayBeWritten(*os.File) bool { return true }
