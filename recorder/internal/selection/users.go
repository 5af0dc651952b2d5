package selection

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/verdicts"
)

// labelUsers gives each run the label of its user, on a host whose daemon has recorded some of
// the runs for several. One user's pass then takes the place of no other's failure.
func (c *Chosen) labelUsers() {
	users := map[string][]int{}
	for _, run := range c.Cases() {
		if start := &run.Start; start.Daemon != nil && !slices.Contains(users[start.Host], start.Daemon.UID) {
			users[start.Host] = append(users[start.Host], start.Daemon.UID)
		}
	}
	for _, runs := range [][]event.Run{c.Runs, c.Unrecorded} {
		for i := range runs {
			if start := &runs[i].Start; start.Daemon != nil && len(users[start.Host]) > 1 {
				labels := map[string]string{}
				maps.Copy(labels, start.Labels)
				labels[verdicts.UserLabel] = cmp.Or(start.Daemon.User, strconv.Itoa(start.Daemon.UID))
				start.Labels = labels
			}
		}
	}
}
