package timeline

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A Feed takes the events of one recording, in order. It must be given all, and shows only those that it is told to.
// It returns false once no more are wanted.
type Feed func(e *event.Event, show bool) bool

// Live is Select for recordings that are going on. produce calls begin with each, as its Start and Carried.
func (f *Filter) Live(produce func(begin func(event.Run) Feed)) Steps {
	return func(yield func(*event.Run, *model.Step) bool) {
		more := true
		produce(func(run event.Run) Feed {
			m, segment, shows := model.New(run), &run, false
			m.ReadCarried()
			m.OnStep(func(s *model.Step) {
				if more && shows && f.match(&run, s.Event) {
					more = yield(segment, s)
				}
			})
			return func(e *event.Event, show bool) bool {
				if shows = show; e.Start != nil {
					segment = &event.Run{Start: *e.Start}
				}
				m.Add(e)
				return more
			}
		})
	}
}
