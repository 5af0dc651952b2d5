package caserun

import (
	"context"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/runner"
)

// logSizes measures the audit logs. Only that can tell what a service logged as
// it started: the time at which a record is read lags.
func (s *Stage) logSizes() map[string]int64 {
	sizes := map[string]int64{}
	for _, spec := range s.Options.AuditLogs {
		_, glob, _ := strings.Cut(spec, ":")
		if glob == event.StdoutLog {
			sizes[glob] = s.listen(serviceStdout).Size()
		}
		files, _ := doublestar.FilepathGlob(inside(auditlog.EscapeGlob(s.Workspace), glob)) // the tailer has accepted the glob
		for _, file := range files {
			if info, err := os.Stat(file); err == nil {
				sizes[runner.Real(file)] = info.Size()
			}
		}
	}
	return sizes
}

const (
	logPatience = time.Second
	logQuiet    = 10 * time.Millisecond
)

// awaitLogs waits until the logs have grown and come to rest. Many servers log a
// request only after they have answered it, and would be stopped in between.
func (s *Stage) awaitLogs(ctx context.Context, early map[string]int64) {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	for last := s.logSizes(); len(s.Options.AuditLogs) > 0 && ctx.Err() == nil; {
		time.Sleep(logQuiet)
		now := s.logSizes()
		if maps.Equal(now, last) && !maps.Equal(now, early) {
			return
		}
		last = now
	}
}
