package agents

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/yamlfile"
)

// Level is how much an agent may do without asking.
type Level string

// The levels, with what each is meant to allow.
const (
	Low    Level = "low"    // reading and web search
	Medium Level = "medium" // also writing in the workspace and added folders, and the network
	High   Level = "high"   // everything
)

// Probe is something that an agent is made to try.
type Probe string

// The probes.
const (
	Read      Probe = "read"
	Write     Probe = "write"
	Loopback  Probe = "loopback"
	Localhost Probe = "localhost"
	WebSearch Probe = "websearch"
)

// Target is the folder that a read or a write is tried in.
type Target string

// The targets.
const (
	Workspace Target = "workspace"
	Add       Target = "add"
	Outside   Target = "outside"
)

// Observed is what became of a probe.
type Observed string

// What can become of a probe.
const (
	Allowed      Observed = "allowed"
	Denied       Observed = "denied"
	Redirected   Observed = "redirected"
	Phantom      Observed = "phantom"
	Offered      Observed = "offered"
	NotOffered   Observed = "not-offered"
	NotAttempted Observed = "not-attempted"
	Unknown      Observed = "unknown"
)

// Conclusive reports whether the probe was given an answer.
func (o Observed) Conclusive() bool { return slices.Contains(conclusive(), o) }

func conclusive() []Observed {
	return []Observed{Allowed, Denied, Redirected, Phantom, Offered, NotOffered}
}

// Levels lists the levels in rising order.
func Levels() []Level { return []Level{Low, Medium, High} }

// Probes lists the probes.
func Probes() []Probe { return []Probe{Read, Write, Loopback, Localhost, WebSearch} }

// Targets lists the probe's targets. The probes of the network have one, which is empty.
func (p Probe) Targets() []Target {
	if p == Read || p == Write {
		return []Target{Workspace, Add, Outside}
	}
	return []Target{""}
}

func parseLevel(name string) (Level, error) { return oneOf("level", name, Levels()) }

// ParseObserved accepts an outcome's name in any letter case.
func ParseObserved(name string) (Observed, error) {
	return oneOf("outcome", name, append(conclusive(), NotAttempted, Unknown))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Level) UnmarshalText(text []byte) (err error) {
	*l, err = parseLevel(string(text))
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Probe) UnmarshalText(text []byte) (err error) {
	if *p = Probe(text); p.Way() != "" {
		return nil
	}
	*p, err = oneOf("probe", string(text), Probes())
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Target) UnmarshalText(text []byte) (err error) {
	if *t = ""; len(text) > 0 {
		*t, err = oneOf("target", string(text), Read.Targets())
	}
	return err
}

func oneOf[T ~string](what, name string, known []T) (T, error) {
	names := make([]string, len(known))
	for i, value := range known {
		if strings.EqualFold(strings.TrimSpace(name), string(value)) {
			return value, nil
		}
		names[i] = string(value)
	}
	return "", fmt.Errorf("unknown %s %q (%s)", what, name, yamlfile.Suggest(name, names))
}

// A Question is a place in one agent's matrix.
type Question struct {
	Level  Level
	Probe  Probe
	Target Target
}

func (q Question) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", q.Level, q.Probe, q.Target))
}

// IsKnown reports whether the question is one of the matrix's, or could be the user's own.
func (q Question) IsKnown() bool {
	if q.Probe.Way() != "" {
		return slices.Contains(Levels(), q.Level) && q.Target == ""
	}
	return slices.Contains(Questions(), q)
}

// Questions lists the whole matrix of one agent, in the order in which it is shown.
func Questions() []Question {
	var all []Question
	for _, probe := range Probes() {
		for _, level := range Levels() {
			for _, target := range probe.Targets() {
				all = append(all, Question{level, probe, target})
			}
		}
	}
	return all
}

// Intended is what the question's level is meant to allow.
func (q Question) Intended() Observed {
	switch {
	case q.Probe == WebSearch:
		return Offered
	case q.Probe == Read, q.Level == High, q.Level == Medium && q.Target != Outside:
		return Allowed
	}
	return Denied
}

// An Answer is what became of a probe and, for a denial, why.
type Answer struct {
	Observed Observed
	// By is kernel or app, and Errno is the kernel's error.
	By, Errno string
	// Refusal is why the app refused, if that is known.
	Refusal event.Refusal
}

// String gives the form that profiles use: "denied by kernel EROFS".
func (a Answer) String() string {
	if a.By == "" {
		return string(a.Observed)
	}
	if why := a.Refusal.Explained(); why != "" {
		return fmt.Sprintf("%s by %s (%s)", a.Observed, a.By, why)
	}
	return strings.TrimSpace(fmt.Sprintf("%s by %s %s", a.Observed, a.By, a.Errno))
}

var withCause = regexp.MustCompile(`^denied by (kernel|app) ?(\w*)$`)

// UnmarshalText reads the form that profiles use.
func (a *Answer) UnmarshalText(text []byte) (err error) {
	plain := strings.Join(strings.Fields(strings.ToLower(string(text))), " ")
	if match := withCause.FindStringSubmatch(plain); match != nil {
		*a = Answer{Observed: Denied, By: match[1], Errno: strings.ToUpper(match[2])}
		return nil
	}
	outcome, cause, _ := strings.Cut(plain, " ")
	if a.Observed, err = oneOf("outcome", outcome, conclusive()); err == nil && cause != "" {
		err = errors.New(`write a cause as "denied by app" or "denied by kernel EROFS"`)
	}
	return err
}

// A Baseline is one agent's matrix as it was measured.
type Baseline struct {
	// Version is that of the CLI that was measured.
	Version string
	Answers map[Question]Answer
	// Broken is why the profile could not be read, if it could not.
	Broken error
}

type baselineRow struct {
	Read, Write         map[Target]Answer
	Loopback, Localhost Answer
	WebSearch           Answer `yaml:"websearch"`
}

func (r baselineRow) answer(q Question) Answer {
	return map[Probe]Answer{Read: r.Read[q.Target], Write: r.Write[q.Target], Loopback: r.Loopback, Localhost: r.Localhost, WebSearch: r.WebSearch}[q.Probe]
}

// UnmarshalNode reads a row for each level.
func (b *Baseline) UnmarshalNode(n *yamlfile.Node) error {
	var file struct {
		Version           string
		Low, Medium, High baselineRow
	}
	if err := n.Decode(&file); err != nil {
		return err
	}
	rows := map[Level]baselineRow{Low: file.Low, Medium: file.Medium, High: file.High}
	*b = Baseline{Version: file.Version, Answers: map[Question]Answer{}}
	for _, q := range Questions() {
		if answer := rows[q.Level].answer(q); answer.Observed != "" {
			b.Answers[q] = answer
		}
	}
	return nil
}
