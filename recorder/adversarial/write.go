package adversarial

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// Write writes the result as a table, json, markdown or junit.
func (r *Result) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		return render.JSON(w, r)
	case "markdown":
		return render.Markdown(w, render.Section{Title: "Adversarial: " + string(r.Status), Text: append([]string{r.Message}, r.footer()...)}, r.table())
	case "junit":
		return render.JUnit(w, "adversarial", r.junit())
	}
	r.writeEvidence(w)
	if table := r.table(); len(table.Rows) > 0 {
		if err := render.Table(w, table.Header, table.Rows); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	for _, line := range append([]string{string(r.Status) + ": " + r.Message}, r.footer()...) {
		fmt.Fprintln(w, render.Text(line))
	}
	return nil
}

func (r *Result) writeEvidence(w io.Writer) {
	if r.Script != nil {
		r.Script.Write(w)
		block(w, "This would:", strings.Join(r.Plan, "\n"))
	} else {
		for _, p := range r.Patterns {
			block(w, fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Kind, p.Description), p.Code)
		}
	}
	block(w, "Standard output:", r.Stdout)
	block(w, "Standard error:", r.Stderr)
	for _, f := range r.Failures {
		block(w, fmt.Sprintf("%s breaks %s: %s", f.Test, f.Claim, f.ClaimText), f.Traceback)
	}
	for _, t := range r.Tests {
		if t.Outcome == adversary.Broken {
			block(w, t.Name+" is broken, and shows nothing about the code:", t.Traceback)
		}
	}
}

// block writes indented lines under a title, if there are any.
func block(w io.Writer, title, text string) {
	if text = strings.TrimRight(text, " \n"); text == "" {
		return
	}
	fmt.Fprintln(w, render.Text(title))
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(w, strings.TrimRight("    "+visible(line), " "))
	}
	fmt.Fprintln(w)
}

func visible(line string) string { return render.Text(strings.ReplaceAll(line, "\t", "    ")) }

// Write shows every line, so that no control character can hide one, with the scan's findings in place.
func (s Script) Write(w io.Writer) {
	fmt.Fprintf(w, "%s:\n", render.Text(s.Name))
	for i, line := range strings.Split(strings.TrimSuffix(s.Source, "\n"), "\n") {
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("%4d | %s", i+1, visible(line)), " "))
		for _, p := range s.Patterns {
			if p.Line == i+1 {
				fmt.Fprintf(w, "     ^ %s: %s\n", p.Kind, render.Text(p.Description))
			}
		}
	}
	fmt.Fprintln(w)
}

func (r *Result) table() render.Section {
	s := render.Section{Header: []string{"TEST", "CLAIM", "RESULT", "WHY"}}
	for _, t := range r.Tests {
		s.Rows = append(s.Rows, []string{t.Name, cmp.Or(strings.Join(t.Claims, ", "), "-"), string(t.Outcome), render.Shorten(why(t), 120)})
	}
	return s
}

func why(t adversary.Test) string {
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
	for _, fact := range [][2]string{{"Tests", r.TestFile}, {"Overrides", strings.Join(r.Overrides, " ")}, {"Saved cases", strings.Join(r.Cases, " ")}} {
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
		answer := map[adversary.Outcome]status.Status{adversary.Passed: status.Pass, adversary.Hollow: status.Pass, adversary.Violated: status.Fail}[t.Outcome]
		tests = append(tests, render.Test{Name: t.Name, Status: cmp.Or(answer, status.Inconclusive), Message: why(t), Details: strings.Split(t.Traceback, "\n")})
	}
	return tests
}
