package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/internal/typeset"
	"github.com/acrec/acrec/projections/status"
)

// maxAlerts is the most that GitHub takes in one run.
const maxAlerts = 25_000

// An AlertRule explains a kind of alert.
type AlertRule struct {
	ID      string
	Summary string
	// Help says what to do about it.
	Help string
}

// Level is how grave an alert is.
type Level string

// The levels: for what fails, what is inconclusive, and what is only shown.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// An Alert is one thing to look at.
type Alert struct {
	Rule string
	// ID is the same whenever the same thing is found again. Of several alerts with
	// one rule and ID, the gravest is written.
	ID      string
	Level   Level
	Message string
	// File is relative to the project. An alert with no place is not shown by GitHub.
	File string
	Line int
	// Waived is the reason for which the alert is accepted, if it is.
	Waived string
}

type alertPlace struct {
	rule, file string
	line       int
}

func (a Alert) place() alertPlace { return alertPlace{a.Rule, fileURI(a.File), max(a.Line, 1)} }

// writeSARIF writes SARIF 2.1.0.
func writeSARIF(w io.Writer, d *Document) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "acrec", Version: d.Version, Rules: []sarifRule{}}
	run.Automation.ID = "acrec/" + d.Name + "/"
	run.Properties.Status = d.Status
	for _, rule := range d.Rules {
		run.Tool.Driver.describe(rule)
	}
	// GitHub ignores SARIF's suppressions, and would keep a waived alert open.
	open := slices.DeleteFunc(slices.Clone(d.Alerts), func(a Alert) bool { return a.Waived != "" })
	run.Properties.Waived = len(d.Alerts) - len(open)
	alerts := distinct(open)
	atPlace := map[alertPlace]int{}
	for _, alert := range alerts {
		atPlace[alert.place()]++
	}
	for _, alert := range alerts[:min(len(alerts), maxAlerts)] {
		result := newSARIFResult(alert, run.Tool.Driver.describe(AlertRule{ID: alert.Rule}))
		// upload-sarif hashes the line itself, and warns of any other hash. Alerts that
		// share a line need their own all the same, or GitHub cannot tell them apart.
		if atPlace[alert.place()] > 1 {
			result.Fingerprints.LineHash = result.Fingerprints.Own + ":1"
		}
		run.Results = append(run.Results, result)
	}
	run.Properties.LeftOut = len(alerts) - len(run.Results)
	encoder := typeset.NewJSONEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// distinct puts the gravest first, so that a limit cuts the least grave.
func distinct(alerts []Alert) []Alert {
	levels := []Level{Error, Warning, Note}
	alerts = slices.Clone(alerts)
	slices.SortStableFunc(alerts, func(a, b Alert) int { return slices.Index(levels, a.Level) - slices.Index(levels, b.Level) })
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(alerts, func(a Alert) bool {
		key := [2]string{a.Rule, cmp.Or(a.ID, a.Message)}
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

// describe adds a rule unless it is there, and returns its index.
func (d *sarifDriver) describe(rule AlertRule) int {
	id := Text(rule.ID)
	if i := slices.IndexFunc(d.Rules, func(r sarifRule) bool { return r.ID == id }); i >= 0 {
		return i
	}
	summary := sarifText{Shorten(Text(cmp.Or(rule.Summary, rule.ID)), 1024)}
	full := sarifText{Shorten(strings.TrimSpace(summary.Text+" "+Text(rule.Help)), 1024)}
	d.Rules = append(d.Rules, sarifRule{ID: id, Short: summary, Full: full, Help: full})
	return len(d.Rules) - 1
}

func newSARIFResult(a Alert, rule int) sarifResult {
	var place sarifLocation
	place.Physical.Artifact.URI = fileURI(a.File)
	place.Physical.Region.StartLine = max(a.Line, 1)
	digest := sha256.Sum256([]byte(a.Rule + "\x00" + cmp.Or(a.ID, a.Message)))
	r := sarifResult{
		RuleID: Text(a.Rule), RuleIndex: rule, Level: cmp.Or(a.Level, Error), Message: sarifText{sarifMessage(a.Message)},
		Locations: []sarifLocation{place},
	}
	r.Fingerprints.Own = fmt.Sprintf("%x", digest[:8])
	return r
}

// sarifMessage keeps text from being read as a link or a placeholder.
func sarifMessage(s string) string {
	s = Text(s)
	if strings.Contains(s, "](") {
		s = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(s)
	}
	for digit := '0'; digit <= '9'; digit++ {
		if strings.Contains(s, "{"+string(digit)) {
			return regexp.MustCompile(`\{\d+\}`).ReplaceAllString(s, "{$0}")
		}
	}
	return s
}

// fileURI is relative. Of a file outside the project only the name is kept.
func fileURI(file string) string {
	if file = path.Clean(cmp.Or(file, "acrec.yaml")); path.IsAbs(file) || strings.HasPrefix(file, "../") {
		file = path.Base(file)
	}
	return strings.ReplaceAll((&url.URL{Path: file}).EscapedPath(), ":", "%3A")
}

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Automation struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Properties struct {
		Status  status.Status `json:"status,omitempty"`
		LeftOut int           `json:"resultsLeftOut,omitempty"`
		Waived  int           `json:"resultsWaived,omitempty"`
	} `json:"properties"`
	Results []sarifResult `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version,omitempty"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID    string    `json:"id"`
	Short sarifText `json:"shortDescription"`
	Full  sarifText `json:"fullDescription"`
	Help  sarifText `json:"help"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID       string          `json:"ruleId"`
	RuleIndex    int             `json:"ruleIndex"`
	Level        Level           `json:"level"`
	Message      sarifText       `json:"message"`
	Locations    []sarifLocation `json:"locations"`
	Fingerprints struct {
		LineHash string `json:"primaryLocationLineHash,omitempty"`
		Own      string `json:"acrecAlert/v1"`
	} `json:"partialFingerprints"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}
