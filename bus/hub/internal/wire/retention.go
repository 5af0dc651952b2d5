package wire

import (
	"errors"
	"fmt"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// DefaultMinAge is a Retention's MinAge until the operator sets it.
const DefaultMinAge = 7 * 24 * time.Hour

// A Retention is the operator's word on what a hub keeps. A limit of zero is none.
// Ages count from a run's arrival, by the hub's clock, so no machine can backdate a run.
type Retention struct {
	MaxAge time.Duration `cbor:"1,keyasint"`
	// MaxSize is shared by all machines, and old runs expire to keep to it, though none below MinAge.
	MaxSize int64         `cbor:"2,keyasint"`
	MinAge  time.Duration `cbor:"3,keyasint"`
	// Quota is the size at which a machine is refused, unless Quotas has one for it. Neither makes a run expire.
	Quota  int64            `cbor:"4,keyasint"`
	Quotas map[string]int64 `cbor:"5,keyasint,omitempty"`
	Holds  []Hold           `cbor:"6,keyasint,omitempty"`
}

// QuotaOf returns a machine's quota.
func (r *Retention) QuotaOf(machine string) int64 {
	if quota, ok := r.Quotas[machine]; ok {
		return quota
	}
	return r.Quota
}

// Check finds the settings that contradict each other.
func (r *Retention) Check() error {
	if min(r.MaxSize, r.Quota, int64(r.MaxAge), int64(r.MinAge)) < 0 {
		return errors.New("a limit cannot be below zero")
	}
	if r.MaxAge > 0 && r.MaxAge < r.MinAge {
		return fmt.Errorf("--max-age is %s, and no run may expire before %s; if you mean it, lower --min-age too", r.MaxAge, r.MinAge)
	}
	return nil
}

// A Hold keeps runs from expiring. An empty Machine or Run stands for any.
type Hold struct {
	Machine string `json:"machine"`
	// Run is the id of a run or of a series.
	Run    string `json:"run"`
	Reason string `json:"reason"`
}

// Covers reports whether the hold keeps a run.
func (h Hold) Covers(s *Summary) bool {
	inSeries := s.Segment != nil && s.Segment.Series == h.Run
	isNamed := h.Run == "" || h.Run == s.Run.ID || inSeries
	return isNamed && (h.Machine == "" || h.Machine == s.Run.Host)
}

// An Expiry is the record of a run that a hub deleted under its limits.
type Expiry struct {
	Machine string     `json:"machine" cbor:"1,keyasint"`
	Run     string     `json:"run" cbor:"2,keyasint"`
	Began   event.Time `json:"began" cbor:"3,keyasint"`
	Expired event.Time `json:"expired" cbor:"4,keyasint"`
	// Limit is "age" or "size".
	Limit string `json:"limit" cbor:"5,keyasint"`
}

func (e Expiry) String() string {
	return fmt.Sprintf("run %s of %s expired on %s, by the hub's limit on %s", e.Run, e.Machine, e.Expired.UTC().Format(time.DateOnly), e.Limit)
}

// An ExpiryFilter chooses expired runs by their id, their machine and the time at which they began.
type ExpiryFilter struct {
	Prefix, Host string
	Since, Until event.Time
}

// Usage is what a hub holds of one machine.
type Usage struct {
	Machine string `json:"machine"`
	Runs    int    `json:"runs"`
	Expired int    `json:"expired"`
	Bytes   int64  `json:"bytes"`
	// Quota is zero if there is none.
	Quota int64 `json:"quota"`
}
