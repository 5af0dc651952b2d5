package render_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	var b strings.Builder
	if err := render.CSV(&b, []string{"a"}, [][]string{{"=1+1"}, {" +A1"}, {"@x"}, {"-2+3"}, {"\t=1"}, {"-2"}, {"a,\"b\"\n"}}); err != nil {
		t.Fatal(err)
	}
	if want := "a\n'=1+1\n' +A1\n'@x\n'-2+3\n\\t=1\n-2\n\"a,\"\"b\"\"\\n\"\n"; b.String() != want {
		t.Errorf("got\n%s\nwant\n%s", b.String(), want)
	}
}

func TestMarkdownShowsTextAsItIs(t *testing.T) {
	var b strings.Builder
	err := render.Markdown(&b,
		render.Section{Title: "*a*", Text: []string{"- b", "1. c", "    www.d.test"}},
		render.Section{Title: "Empty", Header: []string{"x"}},
		render.Section{Title: "Rows", Header: []string{"x"}, Rows: [][]string{{`a\|b`}, {"id_rsa _b_ `c`"}}},
	)
	want := "## \\*a\\*\n\n\\- b\n\n1\\. c\n\nwww\\.d.test\n\n### Rows\n\n| x |\n|---|\n| a\\\\\\|b |\n| id_rsa \\_b\\_ \\`c\\` |\n"
	if err != nil || b.String() != want {
		t.Errorf("%v; got\n%s\nwant\n%s", err, b.String(), want)
	}
}

func TestLongReportsKeepWithinGitHubsLimits(t *testing.T) {
	var rows [][]string
	analysis := render.Analysis{Category: "c"}
	for i := range 30_000 {
		rows = append(rows, []string{strings.Repeat("x", 100)})
		analysis.Alerts = append(analysis.Alerts, render.Alert{Rule: "r", ID: fmt.Sprint(i), Level: render.Note})
	}
	analysis.Alerts = append(analysis.Alerts, render.Alert{Rule: "r", ID: "0", Level: render.Error})

	var markdown, sarif strings.Builder
	if err := render.Markdown(&markdown, render.Section{Header: []string{"x"}, Rows: rows}); err != nil {
		t.Fatal(err)
	}
	if markdown.Len() > 1<<20 || !strings.Contains(markdown.String(), "Left out for length") {
		t.Errorf("the summary has %d bytes", markdown.Len())
	}
	var log struct {
		Runs []struct {
			Properties struct{ ResultsLeftOut int }
			Results    []struct{ Level string }
		}
	}
	if err := render.SARIF(&sarif, analysis); err != nil || json.Unmarshal([]byte(sarif.String()), &log) != nil {
		t.Fatal("no SARIF", err)
	}
	if run := log.Runs[0]; len(run.Results) != 25_000 || run.Results[0].Level != "error" || run.Properties.ResultsLeftOut != 5000 {
		t.Errorf("%d results, the first of level %s; %d left out", len(run.Results), run.Results[0].Level, run.Properties.ResultsLeftOut)
	}
}

func TestJUnitIsNeverEmptyAndNeverRepeatsAName(t *testing.T) {
	var empty, repeats strings.Builder
	if err := render.JUnit(&empty, "s", nil); err != nil || !strings.Contains(empty.String(), `tests="1" failures="0" errors="1"`) {
		t.Errorf("%v\n%s", err, empty.String())
	}
	tests := []render.Test{{Name: "a #2", Status: status.Pass}, {Name: "a", Status: status.Pass}, {Name: "a"}}
	if err := render.JUnit(&repeats, "s", tests); err != nil || !strings.Contains(repeats.String(), `name="a #3"`) || !strings.Contains(repeats.String(), `errors="1"`) {
		t.Errorf("%v\n%s", err, repeats.String())
	}
}
