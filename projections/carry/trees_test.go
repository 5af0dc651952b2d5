package carry_test

import (
	"strings"
	"testing"

	"github.com/acrec/acrec/projections/summary"
	"github.com/acrec/acrec/projections/timeline"
)

func TestCarriedEventsAreNotShownAgain(t *testing.T) {
	last := cut(made(starts(1, 2, "/usr/bin/cc"), writes(2, "/w/old.o"), exits(2), starts(1, 3, "/usr/bin/node"), seam, writes(3, "/w/new")), isSeam)[1]
	var text strings.Builder
	if err := timeline.NewTree(&last, new(timeline.Filter)).WriteTable(&text); err != nil {
		t.Fatal(err)
	}
	if tree := text.String(); !strings.Contains(tree, "1 make") || !strings.Contains(tree, "3 node") || strings.Contains(tree, "cc") {
		t.Errorf("the tree should have the process that acted, and its parent:\n%s", tree)
	}
	if s := summary.Project(last); s.Processes != 0 || len(s.Commands) != 0 {
		t.Errorf("the summary has %d processes, and the commands %v", s.Processes, s.Commands)
	}
}
