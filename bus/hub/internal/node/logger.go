package node

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// A logger passes on the server's warnings and errors, each at most once a minute.
type logger struct {
	log  func(format string, args ...any)
	fail func(error)

	mu   sync.Mutex
	said map[string]time.Time
}

// Fatalf stops the node. Left alone, the server would run on without answering.
func (l *logger) Fatalf(format string, v ...any) { l.fail(fmt.Errorf(format, v...)) }

func (l *logger) Errorf(format string, v ...any) { l.Warnf(format, v...) }

func (l *logger) Warnf(format string, v ...any) {
	if strings.HasPrefix(format, "Maximum payloads over") { // only a rare frame is that large
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.said == nil || len(l.said) > 1000 {
		l.said = map[string]time.Time{}
	}
	if text := fmt.Sprintf(format, v...); time.Since(l.said[text]) > time.Minute {
		l.said[text] = time.Now()
		l.log("nats: %s", text)
	}
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}
