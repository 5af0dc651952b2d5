package report

import (
	"maps"
	"testing"
)

func TestASampleFillsItsBudgetAndKeepsSmallClassesWhole(t *testing.T) {
	const budget, events = 1000, 100_000
	s := sample{budget: budget}
	for seq := range uint64(events) {
		c := classRead
		if seq%1000 == 0 {
			c = classDenied
		} else if seq%10 == 0 {
			c = classChange
		}
		s.offer(c, rankRepeat, func() row { return row{Seq: seq, class: c} })
	}
	rows, _ := s.take()
	kept, inSecondHalf := map[class]int{}, 0
	for _, r := range rows {
		if kept[r.class]++; r.Seq >= events/2 {
			inSecondHalf++
		}
	}
	if want := (map[class]int{classDenied: 100, classChange: 450, classRead: 450}); !maps.Equal(kept, want) {
		t.Errorf("kept %v, want %v", kept, want)
	}
	if inSecondHalf < 480 || inSecondHalf > 520 {
		t.Errorf("%d of %d rows are from the second half of the run", inSecondHalf, len(rows))
	}
}
