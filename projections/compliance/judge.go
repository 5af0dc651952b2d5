package compliance

import (
	"math"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// A Judge holds one run against a policy, as its model is read. It is for
// projections that share a model; others call Project.
type Judge struct {
	model *model.Model
	log   *audit.Audit
	opts  Options

	// policy is nil until the first process appears, since a case may bring its own.
	policy *policy.Bound
	// policy is narrowed to the process who, and views caches it as narrowed to others.
	who   *policy.Who
	views map[*policy.Who]*policy.Bound
	// caseKnown says whether the model had met its case when the policy was chosen.
	caseKnown bool
	// needs is the evidence that the answer depends on.
	needs     []event.Evidence
	protected protectedFiles
	// wider judges the run as if the policy's relative patterns began at the policy's folder.
	wider *Judge

	findings ledger
	// gaps are what the policy cannot decide, beyond the model's own gaps.
	gaps model.Gaps
	// lastGap is the time of the latest event that reported a gap.
	lastGap event.Time

	// recalling means that the event is a carried one, which must not be reported.
	recalling bool

	// accessed is the memory that fileOf reuses.
	accessed policy.File

	formerNames formerNames
	worktrees   worktrees
	drafts      dotenvDrafts
	// copies maps each file that the run made from a denied program to that program.
	copies    map[string]programCopy
	pipelines map[*model.Program]*pipeline
	// keptPipelines is how many were left when the ended ones were last forgotten.
	keptPipelines int
	// piped holds the pipeline of each file that a filter wrote, and lastRead the last denied program that was read as data.
	piped     map[string]*pipeline
	lastRead  *programCopy
	lookups   lookups
	required  []requiredAccess
	heldCalls []heldCall
	// hasActs means that the policy's actors have met a record to judge.
	hasActs bool
	// draft holds what the log of a live run shows so far, and draftGaps its gaps with the audit's.
	draft     *Judge
	draftGaps []*model.Gap

	// job is nil unless the run is of a whole CI job.
	job *Job
	// checkouts are the subfolders of the workspace that the job has checked a repository out into.
	checkouts []string
	// sawAgent means that some program was an agent CLI.
	sawAgent bool
	// isLive means that the run's end is not known yet.
	isLive bool
	// While awaitsContent, heldWrites gathers. contentDraft holds their findings as of the last end of a segment.
	awaitsContent bool
	heldWrites    []heldWrite
	contentDraft  *Judge
	lastEnd       *event.RunEnd
	lastEndSeq    uint64
}

// Follow subscribes to a model, whose log must be followed already.
func Follow(m *model.Model, log *audit.Audit, opts Options) *Judge {
	j := &Judge{model: m, log: log, opts: opts, job: newJob(m.Start), awaitsContent: m.Run.End == nil && m.Run.Parts != nil}
	m.OnCarried(j.recall)
	m.OnStep(j.see)
	m.OnAdvance(j.advance)
	m.OnFinish(j.finish)
	return j
}

// see is where an event meets the policy.
func (j *Judge) see(s *model.Step) {
	if s.Kind == event.KindGap {
		j.lastGap = s.Time
	}
	if s.End != nil && !j.isLive {
		j.seeEnd(s.Event)
	}
	if s.Process == nil && len(s.Accesses) == 0 {
		return
	}
	j.bind()
	if j.job != nil {
		j.job.see(s)
		j.noteCheckout(s)
	}
	if len(j.heldCalls) > 0 {
		j.settleCalls(s)
	}
	j.narrowPolicyTo(s.Who())
	switch s.Kind {
	case event.KindFile:
		j.file(s)
	case event.KindExec:
		j.sawAgent = j.sawAgent || s.Next.Recognised
		j.exec(s)
	case event.KindNet:
		j.network(s)
	case event.KindPrivilege:
		j.privilege(s)
		j.memory(s)
	}
	if s.Succeeded() && s.Path != "" {
		j.policy.Typos.Touch(s.Path)
	}
	if j.policy.Audit.Judges() {
		j.noteRequired(s)
	}
	if j.wider != nil {
		j.wider.see(s)
	}
}

// bind chooses the policy, unless that has been done.
func (j *Judge) bind() {
	if j.policy != nil {
		return
	}
	start := j.model.Start
	j.caseKnown = j.model.Case != nil
	policyFiles := j.opts.Policies.Files(start)
	j.spareProbe()
	chosen, err := j.opts.Policies.For(j.model.Case)
	if err != nil {
		chosen = &policy.Policy{Name: j.model.Case.PolicyFile}
		j.gap(0, gapPolicy, "the case's policy cannot be read: "+err.Error(), event.Everything)
	}
	j.policy, j.protected = chosen.Bind(start), newProtectedFiles(&j.model.Run, policyFiles)
	j.views = map[*policy.Who]*policy.Bound{}
	j.needs = slices.Clone(j.policy.Needs())
	j.pipelines, j.piped = map[*model.Program]*pipeline{}, map[string]*pipeline{}
	j.findings, j.copies, j.lookups = newLedger(j.model.Names), map[string]programCopy{}, newLookups()
	if wider, _ := j.policy.FromAbove(); wider != nil {
		j.wider = &Judge{model: j.model, log: j.log, opts: Options{Policies: policy.Choice{Override: wider}, Exempt: j.opts.Exempt}}
	}
	for _, s := range j.model.Inherited() {
		j.file(s)
	}
}

// advance settles what has waited long enough in a live run.
func (j *Judge) advance(now event.Time) {
	if j.policy == nil {
		return // no process has appeared
	}
	j.reportCallsBefore(now.Add(-callPatience))
	j.narrowPolicyTo(nil)
	j.reportLookups(now.Add(-lookupPatience))
	j.reviewLog(now)
}

func (j *Judge) finish() {
	j.bind()
	j.settleContent()
	j.reportCallsBefore(math.MaxInt64)
	j.narrowPolicyTo(nil)
	j.reportLookups(math.MaxInt64)
	j.draft, j.draftGaps = nil, nil
	j.judgeLog()
	j.checkUnbound()
	j.checkSubfolder()
	j.checkTypos()
}

// need adds evidence that the answer depends on.
func (j *Judge) need(evidence event.Evidence) {
	if !slices.Contains(j.needs, evidence) {
		j.needs = append(j.needs, evidence)
	}
}

// gap records that something cannot be decided, because of an event or (0) of the run as a whole.
func (j *Judge) gap(seq uint64, kind event.GapKind, reason string, spoils event.Evidence) {
	if j.recalling {
		return
	}
	j.gaps.Add(seq, event.Gap{Kind: kind, Reason: reason, Spoils: []event.Evidence{spoils}})
}
