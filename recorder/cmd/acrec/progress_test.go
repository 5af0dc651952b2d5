package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
)

func TestProgressLine(t *testing.T) {
	var screen strings.Builder
	p := progress{terminal: &screen}
	shown := func(step func()) string {
		step()
		p.mu.Lock()
		defer p.mu.Unlock()
		defer screen.Reset()
		return screen.String()
	}
	runs := []event.Run{sample.Run(sample.Start(), slices.Repeat([]event.Event{sample.Fork(0, 1)}, 2500)...)}
	all := len(slices.Collect(runs[0].Events))
	p.watch(runs)
	if watched := len(slices.Collect(runs[0].Events)); watched != all {
		t.Errorf("%d of %d events came through", watched, all)
	}
	if line := shown(p.draw); !strings.Contains(line, "reading events") || !strings.Contains(line, "2048") {
		t.Errorf("the line is %q", line)
	}
	if line := shown(p.stop); !strings.HasSuffix(line, " \r") {
		t.Errorf("stopping wrote %q, which does not blank the line", line)
	}
	if line := shown(p.draw); line != "" {
		t.Errorf("once stopped, it drew %q", line)
	}
}

func TestNoProgressLineOffATerminal(t *testing.T) {
	var p progress
	p.watch([]event.Run{sample.Run(sample.Start())})
	if p.draw(); p.bar != nil {
		t.Error("a line was drawn")
	}
}
