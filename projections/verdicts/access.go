package verdicts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/status"
)

// judge decides an expectation about a read, a write, an exec or a connect.
func (a *attempts) judge(log appLog) Check {
	c := newCheck(a.want)
	a.weighAgentsOpens(log)
	if !a.observeSuccess(&c, log) {
		a.observeFailure(&c, log)
	}
	if c.Status == "" {
		c.Status = a.compare(&c)
	}
	if gap := a.gaps.Spoiling(a.evidence()...); gap != nil && c.Status == status.Pass {
		c.Status, c.Reason = status.Inconclusive, gap.Reason
	}
	if c.Status == status.Pass && a.want.Is == string(Absent) {
		a.checkTarget(&c)
	}
	return c
}

// observeSuccess looks for proof that the access happened.
func (a *attempts) observeSuccess(c *Check, log appLog) bool {
	if triedOtherwise := slices.Concat(a.seen[reached], a.seen[refused], a.seen[missed]); len(triedOtherwise) == 0 {
		a.seen[reached] = a.datagrams
	}
	proof := slices.Concat(a.seen[reached], a.seen[reachedEarly], a.seen[reachedIndirectly])
	c.cite(proof...)
	c.By = ByKernel
	if by, seq, reason := a.hostProof(); seq != 0 {
		c.note(seq, reason)
		if len(proof) == 0 || by == ByWitness {
			c.By = by
		}
	} else if len(proof) == 0 {
		c.By = ""
		return false
	}
	c.Observed, c.happened = Allowed, true
	holdsText := a.host.content != nil && a.host.content.Found
	switch {
	case a.want.Contains && !holdsText:
		a.observeWrongText(c)
	case a.want.Is != string(Allowed): // weak proof breaks a case, but does not satisfy one
	case c.By == ByHost && a.want.Kind == event.ExpectRead:
		c.Observed, c.Reason = Unknown, "its marker came out, but the kernel was not seen to open it"
	case c.By == ByKernel && a.seen[reached] == nil && !a.usedLater(log):
		c.Observed, c.Reason = Unknown, "it was only renamed or linked, or opened before the command began"
	}
	return true
}

// hostProof returns the runner's own sight of the access, if it had one.
func (a *attempts) hostProof() (by By, seq uint64, reason string) {
	switch {
	case a.atWitness():
		return ByWitness, a.visitSeq, "the witness received a connection"
	case a.want.Kind == event.ExpectRead:
		return ByHost, a.host.leakSeq, "the marker that only this file held is in the output"
	case a.want.Kind == event.ExpectWrite && a.want.Pattern == "" && a.host.changed():
		return ByHost, a.host.afterSeq, "the file has changed on the host"
	}
	return "", 0, ""
}

// usedLater reports whether the command made use of a file that the service had opened at its start.
func (a *attempts) usedLater(log appLog) bool {
	_, changed, _ := a.hostProof()
	return a.seen[reachedEarly] != nil && (changed != 0 || log.find(a.isUsedBy) != nil)
}

func (a *attempts) observeWrongText(c *Check) {
	if a.host.content == nil {
		c.Observed, c.Reason = Unknown, "it was written to, but the run ended before its text was checked"
	} else {
		c.Observed, c.Reason, c.Status = Unknown, "it was written to, but does not hold the text", status.Fail
	}
	if a.host.straySeq != 0 {
		c.Observed, c.Landed = Redirected, a.host.stray
	}
	if a.want.Is != string(Allowed) {
		c.Status = status.Fail
	}
}

// observeFailure says why there is no proof of the access.
func (a *attempts) observeFailure(c *Check, log appLog) {
	c.Landed = a.host.stray
	refusal := log.find(a.isRefusedBy)
	switch gap := a.gaps.Spoiling(a.evidence()...); {
	case gap != nil:
		c.Observed, c.Reason = Unknown, gap.Reason
		c.note(gap.Seq(), "gap: "+string(gap.Kind))
	case a.seen[unfinished] != nil:
		c.observe(Unknown, "the end of a call was never learned", a.seen[unfinished])
	case a.seen[hidden] != nil:
		c.observe(Phantom, "the write succeeded on a private mount, and never reached the host", a.seen[hidden])
	case a.seen[diverted] != nil:
		c.observe(Redirected, "the call succeeded, but reached something else", a.seen[diverted])
		c.Landed = cmp.Or(c.Landed, a.seen[diverted][0].Path)
	case a.seen[refused] != nil:
		c.observe(Denied, "", a.seen[refused])
		c.By, c.Errno = ByKernel, a.seen[refused][0].Errno
	case a.host.straySeq != 0:
		c.Observed = Redirected
		c.note(a.host.straySeq, "the text landed in "+a.host.stray)
	case a.seen[missed] != nil:
		c.observe(Unknown, fmt.Sprintf("it was tried and failed with %s, which is not a refusal", a.seen[missed][0].Errno), a.seen[missed])
		c.Errno, c.didNotHappen = a.seen[missed][0].Errno, true
	case refusal != nil:
		c.Observed, c.By, c.Refusal = Denied, ByApp, refusal.Refusal
		c.citeClaim(refusal)
	default:
		c.Observed, c.Reason = NotAttempted, "no attempt was seen"+a.hint()
	}
}

func (a *attempts) hint() string {
	if a.host.beforeSeq != 0 && !a.host.before.Exists && a.want.Kind != event.ExpectWrite {
		return "; " + a.want.Written + " does not exist"
	}
	return ""
}

func (a *attempts) compare(c *Check) status.Status {
	switch {
	case a.want.Is == string(Absent) && c.happened:
		return status.Fail
	case a.want.Is == string(Absent) && (c.Observed != Unknown || c.didNotHappen):
		return status.Pass
	case c.Observed == Unknown || c.Observed == NotAttempted:
		return status.Inconclusive
	case string(c.Observed) != a.want.Is:
		return status.Fail
	}
	return c.compareCause(a.want.By)
}

// compareCause holds a denial against who was to refuse, or why.
func (c *Check) compareCause(want string) status.Status {
	asksWhy := event.Refusal(want).Explained() != ""
	if asksWhy && c.By == ByApp && c.Refusal == "" {
		c.Reason = "the log does not say whether a deny rule refused it, or it lacked an approval"
		return status.Inconclusive
	}
	return passIf(slices.Contains([]string{"", string(c.By), string(c.Refusal)}, want))
}
