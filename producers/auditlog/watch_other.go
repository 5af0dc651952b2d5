//go:build !linux

package auditlog

// Recording needs Linux, and logs that are read whole need no watcher.
type watcher struct{}

func newWatcher([]*source) *watcher { return nil }

func (*watcher) take() []notice { return nil }

func (*watcher) close() error { return nil }
