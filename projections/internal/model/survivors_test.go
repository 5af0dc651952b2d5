package model_test

import (
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/internal/model"
)

func TestACaseMayEndOnlyWhatItsAgentStartedForItself(t *testing.T) {
	for name, c := range map[string]struct {
		isCase, wantGap bool
		ids             map[string]string
	}{
		"the agent's own":                 {isCase: true},
		"a tool call's":                   {isCase: true, ids: map[string]string{"CODEX_TOOL_CALL_ID": "call_1"}, wantGap: true},
		"the agent's own, outside a case": {wantGap: true},
	} {
		child, cutOff := sample.Exec(2, "/usr/bin/git", "git", "fetch"), event.NewGap(event.SourceKernel, event.GapSurvivors, "git was ended", event.Files)
		child.Exec.IDs, cutOff.PID = c.ids, 2
		var events []event.Event
		if c.isCase {
			events = append(events, event.Event{Kind: event.KindCase, Detail: event.Detail{Case: new(event.Case)}})
		}
		start := sample.Start()
		start.Agent = "codex"
		m := model.New(sample.Run(start, append(events, sample.Exec(1, "/usr/bin/codex", "codex"), sample.Fork(1, 2), child, *cutOff)...))
		m.Read()
		if got := m.Gaps.Has(event.GapSurvivors); got != c.wantGap {
			t.Errorf("%s: a gap is %v, want %v", name, got, c.wantGap)
		}
	}
}
