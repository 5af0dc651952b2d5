package search

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// A Result is the answer to a Question.
type Result struct {
	// Status passes on a match and fails on none, unless one could be hidden.
	Status   status.Status `json:"status"`
	Question Question      `json:"question"`
	Searched Searched      `json:"searched"`
	// Matches are in time order. Truncated means that there are more than --limit, and these are of the newest runs.
	Matches   []Match `json:"matches"`
	Truncated bool    `json:"truncated,omitempty"`
	Gaps      []Gap   `json:"gaps"`
}

// Searched says which runs were searched.
type Searched struct {
	// Places names the stores, or the hub.
	Places []string `json:"places"`
	Runs   int      `json:"runs"`
	Events uint64   `json:"events"`
	// From and Until are the start of the first run and the end of the last.
	From  event.Time `json:"from,omitempty"`
	Until event.Time `json:"until,omitempty"`
	// Read counts the runs that the index did not rule out, and WithDigests those that were made with --artifact.
	Read        int `json:"read"`
	WithDigests int `json:"with_digests"`
	LeftOut     int `json:"left_out"`
}

// A Gap is missing evidence that could hide a match.
type Gap struct {
	Run    string        `json:"run,omitempty"`
	Host   string        `json:"host,omitempty"`
	Kind   event.GapKind `json:"kind"`
	Reason string        `json:"reason"`
}

// Add counts a run that was searched, with its matches and the gaps that could hide more. Add the newest run first.
func (r *Result) Add(run *event.Run, matches []Match, hiding []event.Gap) {
	s, ended := &r.Searched, run.Start.Time
	if run.End != nil {
		ended = run.End.Time
	}
	s.Runs, s.Events = s.Runs+1, s.Events+run.Count
	s.From, s.Until = min(cmp.Or(s.From, run.Start.Time), run.Start.Time), max(s.Until, ended)
	if room := r.Question.Limit - len(r.Matches); r.Question.Limit > 0 && len(matches) > room {
		matches, r.Truncated = matches[:room], true
	}
	r.Matches = append(r.Matches, matches...)
	for _, gap := range hiding {
		r.Gaps = append(r.Gaps, Gap{run.Start.ID, run.Start.Host, gap.Kind, gap.Reason})
	}
}

// Settle puts the matches in order, and sets the status.
func (r *Result) Settle() {
	slices.SortStableFunc(r.Matches, func(a, b Match) int { return cmp.Compare(a.Time, b.Time) })
	lacksDigests := len(r.Question.Digests) > 0 && r.Searched.WithDigests == 0
	switch {
	case len(r.Matches) > 0:
		r.Status = status.Pass
	case len(r.Gaps) > 0, r.Searched.Runs == 0, lacksDigests:
		r.Status = status.Inconclusive
	default:
		r.Status = status.Fail
	}
}

const (
	timeLayout = "2006-01-02 15:04:05"
	gapsShown  = 10
)

// Document lays the result out, with the attempts apart from what happened.
func (r *Result) Document() render.Document {
	header := []string{"TIME (UTC)", "RUN", "WHO", "PROJECT", "PROGRAM", "TIMES", "WHAT"}
	happened, tried := render.Section{Header: header}, render.Section{Title: "Attempts that did not succeed", Header: header}
	for i := range r.Matches {
		m, section := &r.Matches[i], &happened
		if m.IsAttempt() {
			section = &tried
		}
		section.Rows = append(section.Rows, m.row())
	}
	gaps := render.Section{Title: "Gaps that could hide a match", Header: []string{"RUN", "KIND", "REASON"}, Limit: gapsShown}
	for _, gap := range r.Gaps {
		gaps.Rows = append(gaps.Rows, []string{cmp.Or(gap.Run, "-"), string(gap.Kind), gap.Reason})
	}
	return render.Document{
		Name: "search", Title: "Search", Status: r.Status, Data: r, Answer: r.answer(len(tried.Rows)),
		Sections: []render.Section{happened, tried, gaps, {Lines: r.notes()}},
	}
}

func (m *Match) row() []string {
	run, program, what := m.Run, cmp.Or(m.Program, "-"), m.How+" "+m.short(m.Target)
	if !m.Authentic {
		run += " (unconfirmed)"
	}
	if role := (model.Role{Kind: m.Role, Name: m.RoleName}).String(); role != "" {
		program += " (" + role + ")"
	}
	var remarks []string
	remark := func(words, text string) {
		if text != "" {
			remarks = append(remarks, words+text)
		}
	}
	remark("as ", m.short(m.Given))
	remark("other name ", m.short(m.Other))
	remark("at ", m.Address)
	if m.Outcome != event.OK {
		remark("", m.Outcome.String())
	}
	if remarks != nil {
		what += " (" + strings.Join(remarks, ", ") + ")"
	}
	return []string{m.Time.UTC().Format(timeLayout), run, m.User + "@" + m.Host, path.Base(m.Project), program, strconv.FormatUint(m.Count, 10), what}
}

// short writes a path in the run's project as "./go.mod".
func (m *Match) short(name string) string {
	if rest, ok := strings.CutPrefix(name, m.Project+"/"); ok && m.Project != "" {
		return "./" + rest
	}
	return name
}

// notes say what was searched.
func (r *Result) notes() []string {
	s := r.Searched
	places := strings.Join(s.Places, " and ")
	if len(s.Places) > 2 {
		places = render.Count(len(s.Places), "store")
	}
	if s.Runs == 0 {
		return []string{"There is no run to search in " + places + "."}
	}
	lines := []string{fmt.Sprintf("Searched %s with %s, from %s to %s UTC, in %s.", render.Count(s.Runs, "run"), render.Count(s.Events, "event"),
		s.From.UTC().Format(timeLayout), s.Until.UTC().Format(timeLayout), places)}
	if len(r.Question.Digests) > 0 {
		lines = append(lines, fmt.Sprintf("Digests are in %d of them: `acrec record --artifact` adds those.", s.WithDigests))
	}
	isRelative := func(text string) bool {
		isAnchored := strings.ContainsAny(text[:1], "/~${") || strings.HasPrefix(text, "**")
		startsHere := strings.Contains(text, "./") || text == "."
		return !isAnchored && !startsHere
	}
	if i := slices.IndexFunc(r.Question.Paths, isRelative); i >= 0 && len(r.Matches) == 0 {
		lines = append(lines, fmt.Sprintf("A relative path starts here and in the project; **/%s looks in every folder.", r.Question.Paths[i]))
	}
	if r.Truncated {
		lines = append(lines, "There are more matches, and older runs were not searched; ask for less, or raise --limit.")
	}
	return lines
}

func (r *Result) answer(attempts int) string {
	runs := map[[2]string]bool{}
	for i := range r.Matches {
		runs[[2]string{r.Matches[i].Host, r.Matches[i].Run}] = true
	}
	found := fmt.Sprintf("%d matches in %s", len(r.Matches), render.Count(len(runs), "run"))
	if len(r.Matches) == 1 {
		found = "1 match in 1 run"
	}
	switch {
	case attempts > 0:
		return fmt.Sprintf("%s (%s)", found, render.Count(attempts, "unsuccessful attempt"))
	case len(r.Matches) > 0:
		return found
	case r.Status == status.Inconclusive:
		return "no match for " + r.Question.String() + ", but evidence is missing"
	default:
		return "no match for " + r.Question.String()
	}
}

// String is the question as flags.
func (q Question) String() string {
	var words []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			words = append(words, flag, value)
		}
	}
	add("--path", q.Paths...)
	add("--address", q.Addresses...)
	add("--digest", q.Digests...)
	add("--program", q.Programs...)
	add("--role", q.Roles...)
	add("--access", q.Accesses...)
	for _, outcome := range q.Outcomes {
		add("--outcome", outcome.String())
	}
	return strings.Join(words, " ")
}
