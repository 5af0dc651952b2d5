package correlation

import (
	"path"
	"slices"
	"sort"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// A lane is all that was logged and all that was done about one resource.
type lane struct {
	*Correlation
	wants []*want
	deeds []*deed
}

type laneKey struct {
	name  string
	agent bool
}

// matchResources attributes files and connections, one call to one record.
func (c *Correlation) matchResources(o *observation) {
	o.placeURLs()
	var lanes groups[laneKey, *want]
	for _, w := range o.wants {
		if w.claim.checkable() {
			lanes.add(laneKey{w.name, w.claim.log.Agent}, w)
		}
	}
	for _, key := range lanes.keys {
		l := lane{c, lanes.lists[key], *o.lanes[key.name]}
		if key.agent {
			// What a shell call did is that call's, even if another tool names the same file.
			l.deeds = filter(l.deeds, func(d *deed) bool { return !c.inShellCall(d.seq) })
		}
		l.match()
		l.coverFolders(o.folders)
	}
	for _, w := range o.wants {
		if w.claim.checkable() {
			c.checkResource(w)
		}
	}
}

func (c *Correlation) inShellCall(seq uint64) bool {
	l := c.launchAt(seq)
	return l != nil && (l.owner != nil && l.owner.isShellCall() || l.omission != nil)
}

// match pairs where the outcomes agree, before it takes any record to be wrong.
func (l *lane) match() {
	isOK := func(o event.Outcome) bool { return o == event.OK }
	isBad := func(o event.Outcome) bool { return o == event.Denied || o == event.Failed }
	isOpen := func(o event.Outcome) bool { return !decided(o) }
	isDenied := func(o event.Outcome) bool { return o == event.Denied }
	isAny := func(event.Outcome) bool { return true }

	// What a logged command did is accounted for already, so it is taken last.
	own := lane{l.Correlation, l.wants, filter(l.deeds, func(d *deed) bool { return l.Cause(d.seq) == nil && !d.readHalf })}
	own.play(isOK, isOK, near)
	l.play(isOK, isOK, wide)
	l.play(isBad, isBad, wide)
	l.play(isAny, isOpen, wide)
	l.play(isOK, isDenied, near)
	l.supportFromEarlier()
	l.play(isOK, isBad, near)
	l.play(isOpen, isAny, wide)
	l.cover()
	l.play(isBad, isOK, near)
	l.markAmbiguous()
}

func (l *lane) play(logged, happened func(event.Outcome) bool, when func(*Claim) span) {
	try := func(action string, fits func(*deed) bool) {
		round[*want, *deed]{
			wants: func(w *want) bool {
				return w.deed == nil && !w.cached && w.action == action && logged(w.claim.Outcome) && w.mayOwn(happened)
			},
			deeds: func(d *deed) bool { return d.claim == nil && d.action == action && happened(d.outcome) && fits(d) },
			span:  func(w *want) span { return when(w.claim) },
			time:  func(d *deed) event.Time { return d.time },
			join:  l.join,
		}.play(l.wants, l.deeds)
	}
	for _, action := range [...]string{event.ActionWrite, event.ActionRead, event.ActionDelete, event.ActionConnect} {
		try(action, func(d *deed) bool { return !d.readHalf })
	}
	// An open that was logged as a write may bear a read out, but proves no refusal wrong.
	try(event.ActionRead, func(d *deed) bool { return d.readHalf && (logged(event.OK) || l.Cause(d.seq) == nil) })
}

// mayOwn keeps a refusal that cannot be called wrong from accounting for a success.
func (w *want) mayOwn(happened func(event.Outcome) bool) bool {
	return !happened(event.OK) || w.claim.Outcome != event.Denied || !w.optional
}

func (l *lane) join(w *want, d *deed) {
	w.deed = d
	l.give(d, w.claim)
}

func (c *Correlation) give(d *deed, claim *Claim) {
	d.claim = claim
	if claim.By == "" {
		claim.By = ByResource
	}
	if c.takenBy[d.seq] != nil {
		delete(c.halves, d.seq)
		return
	}
	if c.takenBy[d.seq] = claim; d.other != "" {
		c.halves[d.seq] = d.other
	}
	for _, seq := range d.drafts {
		if c.takenBy[seq] == nil {
			c.takenBy[seq] = claim
		}
	}
}

// supportFromEarlier lets an open support any number of later claims, since
// programs keep descriptors and contents. Each of those claims still accounts
// for one open at most.
func (l *lane) supportFromEarlier() {
	for _, action := range [...]string{event.ActionWrite, event.ActionRead, event.ActionConnect} {
		left := filter(l.wants, func(w *want) bool { return w.deed == nil && w.action == action && w.claim.Outcome == event.OK })
		if len(left) == 0 {
			continue
		}
		opens := filter(l.deeds, func(d *deed) bool {
			return d.outcome == event.OK && !d.readHalf && (d.action == action || action == event.ActionRead && d.action == event.ActionWrite)
		})
		alive, twice := aliveUntil(opens), slices.ContainsFunc(l.wants, func(w *want) bool { return w.claim.log.Spec != left[0].claim.log.Spec })
		for _, w := range left {
			when := wide(w.claim)
			n := sort.Search(len(opens), func(i int) bool { return opens[i].time > when.to })
			if w.claim.log.Agent && action == event.ActionWrite {
				// An agent writes anew each time. Only its other log can have taken the write.
				w.cached = twice && n > 0 && opens[n-1].time >= when.from
			} else {
				w.cached = n > 0 && alive[n-1] >= when.from || l.handedOpen(w)
			}
		}
		round[*want, *deed]{
			wants: func(w *want) bool { return w.cached },
			deeds: func(d *deed) bool { return d.claim == nil && d.action == action && d.process.speaks() },
			span:  func(w *want) span { return earlier(w.claim) },
			time:  func(d *deed) event.Time { return d.time },
			join:  l.join,
		}.play(left, opens)
	}
}

func (p *process) speaks() bool { return p.logs || p.above }

// aliveUntil gives, for each open, the last time at which a process that can
// speak in the log, and had opened the resource by then, was still running.
func aliveUntil(opens []*deed) []event.Time {
	alive, latest := make([]event.Time, len(opens)), event.Time(0)
	for i, d := range opens {
		if d.process.speaks() {
			latest = max(latest, d.process.ended)
		}
		alive[i] = latest
	}
	return alive
}

// handedOpen reports whether the command inherited the file.
func (l *lane) handedOpen(w *want) bool {
	return slices.ContainsFunc(l.run.Start.Descriptors, func(d event.Descriptor) bool {
		return d.Path == w.name && slices.Contains(d.Access.Names(), w.action)
	})
}

// maxCovered bounds the further calls on a file that one record accounts for. An
// agent's edit opens its file several times, and any write may set a mode.
const maxCovered = 16

// cover gives each claim the calls beside its own that are part of the same act.
func (l *lane) cover() {
	for _, w := range l.wants {
		if w.claim.Outcome == event.Denied && w.action == event.ActionRead || !w.claim.log.Agent && w.action != event.ActionWrite {
			continue
		}
		when := near(w.claim)
		if w.deed != nil {
			when.at = w.deed.time
		}
		at := sort.Search(len(l.deeds), func(i int) bool { return l.deeds[i].time >= when.at })
		for _, d := range l.deeds[max(0, at-maxCovered):min(len(l.deeds), at+maxCovered)] {
			if d.claim == nil && when.from <= d.time && d.time <= when.to && w.covered < maxCovered && w.covers(d) {
				w.covered++
				l.give(d, w.claim)
			}
		}
	}
}

func (w *want) covers(d *deed) bool {
	switch {
	case d.readHalf:
		return false
	case w.claim.log.Agent:
		return d.action == event.ActionRead || w.action != event.ActionRead && w.claim.Outcome != event.Denied
	case w.deed == nil || w.deed.process != d.process:
		return false
	}
	return d.action == "" || d.truncates
}

// coverFolders gives a write the folders that were made for it.
func (l *lane) coverFolders(folders map[string]*deed) {
	for _, w := range l.wants {
		if w.deed == nil || w.action != event.ActionWrite {
			continue
		}
		when := near(w.claim)
		for dir := path.Dir(w.name); folders[dir] != nil && dir != "/"; dir = path.Dir(dir) {
			if d := folders[dir]; when.from <= d.time && d.time <= w.deed.time {
				l.give(d, w.claim)
			}
		}
	}
}

// markAmbiguous notes the claims whose effect could as well be another.
func (l *lane) markAmbiguous() {
	var previous *want
	for _, w := range l.wants {
		if w.deed == nil {
			continue
		}
		when := near(w.claim)
		at := sort.Search(len(l.deeds), func(i int) bool { return l.deeds[i].seq >= w.deed.seq })
		for _, d := range l.deeds[max(0, at-1):min(len(l.deeds), at+2)] {
			if l.Cause(d.seq) == nil && !d.readHalf && d.outcome == w.deed.outcome && d.action == w.action && when.from <= d.time && d.time <= when.to {
				w.claim.Ambiguous = "an access beside this one has no record, and could be the one that is meant"
			}
		}
		if previous != nil && previous.rivals(w) {
			previous.claim.Ambiguous, w.claim.Ambiguous = alike(w.claim), alike(previous.claim)
		}
		previous = w
	}
}

// rivals reports whether two actors' records could swap their effects: the later
// effect had happened by the time the earlier record was written.
func (w *want) rivals(next *want) bool {
	return w.claim.Actor != next.claim.Actor && w.action == next.action && w.deed.outcome == next.deed.outcome &&
		next.deed.time <= w.claim.end.latest && next.deed.time.Sub(w.deed.time).Abs() < time.Second
}
