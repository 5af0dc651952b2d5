package compliance_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/typeset"
	"github.com/acrec/acrec/projections/render"
)

const hostile = "=a b#c|d\n<script>&]]>[x](http://y)\x1b[2J\x00\xff\u202e"

// mixed has one of everything, and hostile text wherever a run or a policy can put it.
func mixed(t *testing.T) compliance.Result {
	start := sample.Start()
	start.Case = hostile
	again := start
	again.ID = "second"
	text := builtin + "\nnetwork:\n  deny: [192.0.2.0/24]\nwaivers:\n" +
		"  - {finding: " + naming.FindingID("file-write", "~/.bashrc") + `, reason: "<b>\e", expires: 2099-01-01}`
	p, err := policy.Parse("my #1/p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return compliance.Project([]event.Run{
		sample.Run(start, sample.Exec(7, "/"+hostile), connects("192.0.2.1:80"), writes("/"+hostile), writes(rc), ending(event.EACCES, reads(key))),
		sample.Run(again, *event.NewGap(event.SourceKernel, event.GapBlind, hostile, event.Files)),
		sample.Run(sample.Start()),
	}, compliance.Options{Policies: policy.Choice{Default: p}})
}

func written(t *testing.T, r compliance.Result, format string) string {
	t.Helper()
	var b strings.Builder
	doc := r.Document()
	doc.Version = "1.0"
	if err := doc.Write(&b, format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func results(t *testing.T) []compliance.Result {
	return []compliance.Result{mixed(t), judged(t, builtin), compliance.Project(nil, compliance.Options{})}
}

func TestRecordedTextStaysTextInEveryFormat(t *testing.T) {
	r := mixed(t)
	for name, out := range map[string]string{
		"table": written(t, r, "table"), "markdown": written(t, r, "markdown"), "csv": written(t, r, "csv"),
		"junit": written(t, r, "junit"), "sarif": written(t, r, "sarif"),
	} {
		if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s holds raw bytes:\n%q", name, out)
		}
		if !strings.Contains(out, "script") {
			t.Errorf("%s lost the text:\n%s", name, out)
		}
	}
	for line := range strings.Lines(written(t, r, "table")) {
		if utf8.RuneCountInString(line) > typeset.Width+1 {
			t.Errorf("too wide: %s", line)
		}
	}
	if out := written(t, r, "markdown"); !strings.Contains(out, `| =a b\#c\|d\\n&lt;script&gt;&amp;\]\]&gt;\[x\](http\:`) || strings.Contains(out, "<") {
		t.Errorf("markdown:\n%s", out)
	}
}

func TestCSVHasARowForEachItemAndNoFormula(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(written(t, mixed(t), "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, row := range rows {
		kinds = append(kinds, row[0])
		if strings.HasPrefix(row[3], "=") {
			t.Errorf("a formula: %s", row[3])
		}
	}
	if diff := cmp.Diff([]string{"kind", "finding", "finding", "blocked", "waived", "gap"}, kinds); diff != "" {
		t.Error(diff)
	}
}

func TestSARIFPointsAtThePolicy(t *testing.T) {
	type place struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
	var log struct {
		Runs []struct {
			Results []struct {
				RuleID, Level string
				Locations     []place
			}
		}
	}
	if err := json.Unmarshal([]byte(written(t, mixed(t), "sarif")), &log); err != nil {
		t.Fatal(err)
	}
	var got [][]any
	for _, r := range log.Runs[0].Results {
		at := r.Locations[0].PhysicalLocation
		got = append(got, []any{r.RuleID, r.Level, at.ArtifactLocation.URI, at.Region.StartLine})
	}
	const file = "my%20%231/p.yaml" // line 1 extends the built-in policy
	want := [][]any{
		{"network", "error", file, 3}, {"file-write", "error", file, 1}, {"gap", "warning", file, 1},
		{"file-read", "note", file, 1}, // the waived write is left out
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if out := written(t, judged(t, builtin), "sarif"); !strings.Contains(out, `"results": []`) {
		t.Errorf("with no finding:\n%s", out)
	}
}

func TestJUnitNamesEachRunApart(t *testing.T) {
	var report struct {
		Cases []struct {
			Name    string    `xml:"name,attr"`
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(written(t, mixed(t), "junit")), &report); err != nil {
		t.Fatal(err)
	}
	var got [][]any
	for _, c := range report.Cases {
		got = append(got, []any{c.Name, c.Failure != nil, c.Error != nil})
	}
	name := render.Text(hostile)
	if diff := cmp.Diff([][]any{{name, true, false}, {name + " #2", false, true}, {"make test", false, false}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSARIFFitsItsThirdPartySchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(need.Data(t, "schemas", "sarif-schema-2.1.0.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results(t) {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(written(t, r, "sarif")))
		if err == nil {
			err = schema.Validate(document)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestJUnitFitsItsThirdPartySchema(t *testing.T) {
	for _, r := range results(t) {
		cmd := exec.Command(need.Program(t, "xmllint"), "--noout", "--schema", need.Data(t, "schemas", "junit-10.xsd"), "-")
		cmd.Stdin = bytes.NewBufferString(written(t, r, "junit"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
}
