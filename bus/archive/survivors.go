package archive

import (
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// LeftOnlyIdle reports whether a command left processes behind, and all are idle helpers.
func LeftOnlyIdle(run *event.Run) bool {
	return run.End != nil && len(run.End.Survivors) > 0 && len(busySurvivors(run.End)) == 0
}

func busySurvivors(end *event.RunEnd) (names []string) {
	for _, s := range end.Survivors {
		if !s.Idle {
			names = append(names, fmt.Sprintf("%s (pid %d)", s.Program, s.PID))
		}
	}
	return names
}

// Unsettled says which processes keep a run from having a result, and what to do.
// It is empty if none does.
func Unsettled(run *event.Run) string {
	if !run.GoesOn() || run.State == event.Interrupted { // waiting would not settle an interrupted one
		return ""
	}
	const maxNames = 5
	names := busySurvivors(run.End)
	if len(names) == 0 {
		return ""
	}
	if len(names) > maxNames {
		names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	return fmt.Sprintf("the command left %s running; end them or wait for them, then run `acrec project compliance %s`",
		strings.Join(names, ", "), run.Start.ID)
}
