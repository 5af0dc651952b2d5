package flows

import (
	"cmp"
	"slices"
	"time"
)

// A Skew says how far Host's clock is ahead of Reference's.
//
// A connection is accepted after it is made. So one from Reference to Host
// bounds the skew from above, and one the other way bounds it from below.
type Skew struct {
	Reference string `json:"reference"`
	Host      string `json:"host"`
	// Ahead is the middle of the two bounds, AtLeast and AtMost. If one of them is nil, it is the other.
	Ahead   time.Duration  `json:"ahead_ns"`
	AtLeast *time.Duration `json:"at_least_ns"`
	AtMost  *time.Duration `json:"at_most_ns"`
	// Connections counts those that the estimate rests on.
	Connections int `json:"connections"`
}

// estimate gives a Skew for each pair of hosts that has a matched connection, in order of their names.
func estimate(ends []*End) []Skew {
	pairs := map[[2]string]*Skew{}
	for _, accept := range ends {
		if !accept.accepted || accept.other == nil || accept.other.Host == accept.Host {
			continue
		}
		hosts := [2]string{min(accept.Host, accept.other.Host), max(accept.Host, accept.other.Host)}
		if pairs[hosts] == nil {
			pairs[hosts] = &Skew{Reference: hosts[0], Host: hosts[1]}
		}
		pairs[hosts].add(accept)
	}
	skews := make([]Skew, 0, len(pairs))
	for _, s := range pairs {
		skews = append(skews, *s)
	}
	slices.SortFunc(skews, byHosts)
	return skews
}

func byHosts(a, b Skew) int {
	return cmp.Or(cmp.Compare(a.Reference, b.Reference), cmp.Compare(a.Host, b.Host))
}

func (s *Skew) add(accept *End) {
	delay := accept.Time.Sub(accept.other.Time)
	if accept.Host == s.Host {
		if s.AtMost == nil || delay < *s.AtMost {
			s.AtMost = &delay
		}
	} else if s.AtLeast == nil || -delay > *s.AtLeast {
		s.AtLeast = new(-delay)
	}
	low, high := *cmp.Or(s.AtLeast, s.AtMost), *cmp.Or(s.AtMost, s.AtLeast)
	s.Ahead = low + (high-low)/2
	s.Connections++
}

// between says how far host's clock is ahead of reference's, if that is known.
func between(skews []Skew, reference, host string) (time.Duration, bool) {
	if reference > host {
		ahead, known := between(skews, host, reference)
		return -ahead, known
	}
	if i, found := slices.BinarySearchFunc(skews, Skew{Reference: reference, Host: host}, byHosts); found {
		return skews[i].Ahead, true
	}
	return 0, reference == host
}

// offsets says how far each host's clock is ahead of the first, by name, of the
// hosts that it is connected with, directly or not.
func offsets(skews []Skew) map[string]time.Duration {
	neighbours := map[string][]string{}
	for _, s := range skews {
		neighbours[s.Reference] = append(neighbours[s.Reference], s.Host)
		neighbours[s.Host] = append(neighbours[s.Host], s.Reference)
	}
	ahead := map[string]time.Duration{}
	for _, s := range skews {
		if _, placed := ahead[s.Reference]; placed {
			continue
		}
		ahead[s.Reference] = 0
		for queue := []string{s.Reference}; len(queue) > 0; queue = queue[1:] {
			for _, host := range neighbours[queue[0]] {
				if _, placed := ahead[host]; !placed {
					step, _ := between(skews, queue[0], host)
					ahead[host] = ahead[queue[0]] + step
					queue = append(queue, host)
				}
			}
		}
	}
	return ahead
}
