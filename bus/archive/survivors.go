package archive

import (
	"fmt"

	"github.com/acrec/acrec/bus/event"
)

// LeftOnlyIdle reports whether a command left processes behind, and all are idle helpers.
func LeftOnlyIdle(run *event.Run) bool {
	return run.End != nil && event.AllIdle(run.End.Survivors)
}

// Unsettled says which processes keep a run from having a result, and what to do.
// It is empty if none does.
func Unsettled(run *event.Run) string {
	if !run.GoesOn() || run.State == event.Interrupted { // waiting would not settle an interrupted one
		return ""
	}
	busy := event.Busy(run.End.Survivors)
	if len(busy) == 0 {
		return ""
	}
	return fmt.Sprintf("the command left %s running; end them or wait for them, then run `acrec project compliance %s`",
		event.NameSurvivors(busy), run.Start.ID)
}
