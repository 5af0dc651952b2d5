package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/yamlfile"
)

// IDLength is the number of hexadecimal digits in a finding's id.
const IDLength = 16

// A Waiver accepts one finding, or one kind of gap, for a time.
type Waiver struct {
	// Finding is the id of a finding, and Gap a kind of gap. A waiver has one of the two.
	Finding string        `json:"finding,omitempty"`
	Gap     event.GapKind `json:"gap,omitempty"`
	// Case narrows the waiver to the cases of this name, in which * stands for any text.
	Case string `json:"case,omitempty"`
	Condition
	Reason string `json:"reason"`
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires string `json:"expires"`
	File    string `json:"file"`
	Line    int    `json:"line"`
}

// Holds reports whether the waiver has not expired on the given day.
func (w *Waiver) Holds(day time.Time) bool { return day.Format(time.DateOnly) <= w.Expires }

// Waives reports whether one of the policy's Waivers applies to the run's case and
// to the acting process. The caller compares its finding or gap, and its date.
func (b *Bound) Waives(w *Waiver) bool {
	return b.view.meets(&w.Condition, true) && (w.Case == "" || pattern.Text(w.Case, b.run.Case))
}

type waiverText struct {
	Finding text `yaml:"finding"`
	Gap     text `yaml:"gap"`
	Case    text `yaml:"case"`
	Reason  text `yaml:"reason"`
	Expires text `yaml:"expires"`

	Condition conditionText `yaml:",inline"`
}

func (r *reader) waiver(from waiverText, line int) Waiver {
	w := Waiver{
		Case: from.Case.Value, Condition: r.condition(from.Condition),
		Reason: strings.Join(strings.Fields(from.Reason.Value), " "), File: r.file, Line: line,
	}
	switch hasFinding, hasGap := from.Finding.Line != 0, from.Gap.Line != 0; {
	case hasFinding == hasGap:
		r.fail(line, "a waiver names either a finding or a gap")
	case hasGap:
		w.Gap = r.gapKind(from.Gap)
	default:
		w.Finding = r.findingID(from.Finding)
	}
	if w.Reason == "" {
		r.fail(line, "a waiver needs a reason")
	}
	if from.Expires.Line == 0 {
		r.fail(line, "a waiver needs the day that it expires, as `expires: YYYY-MM-DD`")
	}
	day, err := ParseDay(from.Expires.Value)
	if err != nil {
		r.fail(from.Expires.Line, "expires: %w", err)
	}
	w.Expires = day.Format(time.DateOnly)
	return w
}

func (r *reader) findingID(from text) string {
	id := strings.ToLower(strings.TrimSpace(from.Value))
	if len(id) != IDLength || strings.Trim(id, "0123456789abcdef") != "" {
		r.fail(from.Line, "%q is not a finding's id: copy all %d digits from `acrec project compliance`", from.Value, IDLength)
	}
	return id
}

func (r *reader) gapKind(from text) event.GapKind {
	known := []string{
		string(event.GapNoMonitor), string(event.GapLostEvents), string(event.GapUnresolved), string(event.GapBlind),
		string(event.GapDelegated), string(event.GapSurvivors), string(event.GapNotStarted), string(event.GapTimeout),
		string(event.GapCutShort), string(event.GapWithheld), string(event.GapArtifact),
		string(event.GapNameLookup), string(event.GapLogMissing), string(event.GapLogMalformed), string(event.GapLogTruncated),
	}
	kind := event.GapKind(strings.ToLower(strings.TrimSpace(from.Value)))
	if !kind.Waivable() {
		r.fail(from.Line, "a run that is %s cannot be waived", kind)
	} else if !slices.Contains(known, string(kind)) {
		r.fail(from.Line, "unknown kind of gap %q (%s)", from.Value, yamlfile.Suggest(from.Value, known))
	}
	return kind
}

// ParseDay reads a date in any usual spelling that has one meaning. A time of
// day after it is ignored.
func ParseDay(s string) (time.Time, error) {
	date := regexp.MustCompile(`[T ]\d{1,2}:\d\d.*$`).ReplaceAllString(strings.TrimSpace(s), "")
	date = strings.Join(strings.FieldsFunc(date, func(r rune) bool { return strings.ContainsRune("-/., ", r) }), " ")
	var days []time.Time
	for _, layout := range []string{"2006 1 2", "20060102", "2 1 2006", "1 2 2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"} {
		if day, err := time.Parse(layout, date); err == nil && !slices.Contains(days, day) {
			days = append(days, day)
		}
	}
	switch len(days) {
	case 0:
		return time.Time{}, fmt.Errorf("%q is not a date; write it as YYYY-MM-DD", s)
	case 1:
		return days[0], nil
	default:
		return time.Time{}, fmt.Errorf("%q could be %s or %s; write the one that you mean", s, days[0].Format(time.DateOnly), days[1].Format(time.DateOnly))
	}
}
