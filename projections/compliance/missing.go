package compliance

import (
	"slices"

	"github.com/acrec/acrec/projections/status"
)

// Lacking adds gaps that belong to no run, such as that of a case which was planned and never recorded.
func (r Result) Lacking(gaps []Gap) Result {
	if len(gaps) > 0 {
		r.Gaps, r.Status = slices.Concat(r.Gaps, gaps), status.Worst(r.Status, status.Inconclusive)
	}
	return r
}
