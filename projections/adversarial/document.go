package adversarial

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// Document is the result, ready to be written in any format.
func (r *Result) Document() render.Document {
	return render.Document{
		Name: "adversarial", Title: "Adversarial: " + string(r.Status), Status: r.Status.Answer(), Answer: string(r.Status) + ": " + r.Message,
		Sections: append(r.evidence(), r.table(), r.unreached(), render.Section{Lines: r.footer()}), Data: r, Tests: r.junit(),
	}
}

func (r *Result) evidence() (sections []render.Section) {
	if r.Script != nil {
		sections = append(sections, r.Script.Section(), block("This would:", strings.Join(r.Plan, "\n")))
	} else {
		for _, p := range r.Patterns {
			sections = append(sections, block(fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Kind, p.Description), p.Code))
		}
	}
	sections = append(sections, block("Standard output:", r.Stdout), block("Standard error:", r.Stderr))
	for _, f := range r.Failures {
		sections = append(sections, block(fmt.Sprintf("%s breaks %s: %s", f.Test, f.Claim, f.ClaimText), f.Traceback))
	}
	for _, t := range r.Tests {
		if t.Outcome == testrun.Broken {
			sections = append(sections, block(t.Name+" is broken, and shows nothing about the code:", t.Traceback))
		}
	}
	return sections
}

// block puts indented text under a title. It is empty if there is no text.
func block(title, text string) (s render.Section) {
	for line := range strings.Lines(strings.TrimRight(text, " \n")) {
		s.Title, s.Verbatim = title, append(s.Verbatim, "    "+strings.TrimSuffix(line, "\n"))
	}
	return s
}

// Section shows every line of the script, with the scan's findings in place.
func (s Script) Section() render.Section {
	section := render.Section{Title: s.Name + ":"}
	for i, line := range strings.Split(strings.TrimSuffix(s.Source, "\n"), "\n") {
		section.Verbatim = append(section.Verbatim, fmt.Sprintf("%4d | %s", i+1, line))
		for _, p := range s.Patterns {
			if p.Line == i+1 {
				section.Verbatim = append(section.Verbatim, fmt.Sprintf("     ^ %s: %s", p.Kind, p.Description))
			}
		}
	}
	return section
}

func (r *Result) table() render.Section {
	s := render.Section{Header: []string{"TEST", "CLAIM", "RESULT", "WHY"}}
	for _, t := range r.Tests {
		s.Rows = append(s.Rows, []string{r.nameOf(t), cmp.Or(strings.Join(t.Claims, ", "), "-"), string(t.Outcome), render.Shorten(why(t), 120)})
	}
	return s
}

func (r *Result) unreached() render.Section {
	var lines []string
	for _, f := range r.Files {
		if !f.Reached {
			lines = append(lines, f.Path)
		} else if len(f.Unreached) > 0 {
			lines = append(lines, f.Path+": "+ranges(f.Unreached))
		}
	}
	return block("No test reached:", strings.Join(lines, "\n"))
}

// ranges writes ascending numbers as "3, 7-9".
func ranges(numbers []int) string {
	var parts []string
	for first, last := 0, 0; first < len(numbers); first = last + 1 {
		for last = first; last+1 < len(numbers) && numbers[last+1] == numbers[last]+1; {
			last++
		}
		part := strconv.Itoa(numbers[first])
		if last > first {
			part += "-" + strconv.Itoa(numbers[last])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

// nameOf tells apart tests of one name in several files.
func (r *Result) nameOf(t testrun.Test) string {
	if slices.ContainsFunc(r.Tests, func(other testrun.Test) bool { return other.Name == t.Name && other.File != t.File }) {
		return t.File + "::" + t.Name
	}
	return t.Name
}

func why(t testrun.Test) string {
	first, _, _ := strings.Cut(t.Message, "\n")
	return strings.Trim(t.ErrorType+": "+first, ": ")
}

func (r *Result) footer() []string {
	var lines []string
	if a := r.Account; r.Cost == nil || a.InputTokens > 0 {
		cost := "unknown"
		if r.Cost != nil {
			cost = fmt.Sprintf("$%.4f", *r.Cost)
		}
		lines = append(lines, fmt.Sprintf("Tester: %s, %d tokens in, %d out, cost %s", r.Tester, a.InputTokens, a.OutputTokens, cost))
	}
	for _, fact := range [][2]string{{"Tests", strings.Join(r.TestFiles, " ")}, {"Overrides", strings.Join(r.Overrides, " ")}, {"Saved cases", strings.Join(r.Cases, " ")}} {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+fact[1])
		}
	}
	return lines
}

// junit lists the workflow itself first, so that a report of passed tests never hides its status.
func (r *Result) junit() []render.Test {
	tests := []render.Test{{Name: "workflow", Status: r.Status.Answer(), Message: string(r.Status) + ": " + r.Message}}
	for _, t := range r.Tests {
		answer := map[testrun.Outcome]status.Status{testrun.Passed: status.Pass, testrun.Hollow: status.Pass, testrun.Violated: status.Fail}[t.Outcome]
		tests = append(tests, render.Test{Name: r.nameOf(t), Status: cmp.Or(answer, status.Inconclusive), Message: why(t), Details: strings.Split(t.Traceback, "\n")})
	}
	return tests
}
