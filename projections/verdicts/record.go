package verdicts

import (
	"cmp"
	"math"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A record is what the runner said in one run. A seq of 0 means that it did not say that thing.
type record struct {
	run event.Run
	def *event.Case
	// gaps are set when the run is finished. They leave out those that a waiver accepts.
	gaps model.Gaps
	// begin is the seq after which events are the command's doing.
	begin uint64
	// done means that no check is missing.
	done bool

	// agent is empty if the case has none.
	agent   event.Agent
	outputs []event.Output
	tests   []testResult
	// problem is the runner's reason why the case did not run as it was written.
	problem string
	// status is that of the service's answer.
	status                int
	responseSeq, visitSeq uint64
	hosts                 map[int]*hostChecks
}

type testResult struct {
	event.TestResult
	seq uint64
}

// hostChecks are what the runner saw for one expectation.
type hostChecks struct {
	before, after       event.FileState
	beforeSeq, afterSeq uint64
	hardLinks           []string
	parentExists        bool
	// noMatch means that the target is a glob which no file matched.
	noMatch bool
	// content and output are nil if the text was not looked for.
	content *event.Content
	output  *event.OutputMatch
	// stray is the file that received the text in place of the target.
	stray             string
	straySeq, leakSeq uint64
}

func (h *hostChecks) changed() bool {
	return h.before.Exists != h.after.Exists || h.before.Digest != h.after.Digest
}

func (h *hostChecks) existed() bool { return h.before.Exists || h.after.Exists }

func newRecord(run event.Run) *record {
	return &record{run: run, begin: math.MaxUint64, hosts: map[int]*hostChecks{}}
}

func (r *record) add(detail event.CheckDetail, seq uint64) {
	switch d := detail.(type) {
	case event.Began:
		r.begin = min(r.begin, seq)
	case event.Done:
		r.done = true
	case event.Agent:
		r.agent = d
	case event.Output:
		r.outputs = append(r.outputs, d)
	case event.TestResult:
		r.tests = append(r.tests, testResult{d, seq})
	case event.Trouble:
		r.problem = cmp.Or(r.problem, d.Reason)
	case event.Response:
		r.status, r.responseSeq = d.Status, seq
	case event.Visit:
		r.visitSeq = cmp.Or(r.visitSeq, seq)
	case event.Before:
		h := r.hostFor(d.Expect)
		h.before, h.beforeSeq = event.FileState(d), seq
	case event.After:
		h := r.hostFor(d.Expect)
		h.after, h.afterSeq = event.FileState(d), seq
	case event.HardLink:
		h := r.hostFor(d.Expect)
		h.hardLinks = append(h.hardLinks, d.Path)
	case event.StrayWrite:
		h := r.hostFor(d.Expect)
		h.stray, h.straySeq = d.Path, seq
	case event.GlobMatch:
		r.hostFor(d.Expect).noMatch = !d.Found
	case event.ParentFolder:
		r.hostFor(d.Expect).parentExists = d.Exists
	case event.Content:
		r.hostFor(d.Expect).content = &d
	case event.OutputMatch:
		r.hostFor(d.Expect).output = &d
	case event.Leak:
		r.hostFor(d.Expect).leakSeq = seq
	}
}

// hostFor returns the checks for an expectation, by its number.
func (r *record) hostFor(number int) *hostChecks {
	if r.hosts[number] == nil {
		r.hosts[number] = new(hostChecks)
	}
	return r.hosts[number]
}
