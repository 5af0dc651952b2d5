package event

import "strings"

// A CheckDetail is something that the case runner looked up on the host, or saw for
// itself. It is an Agent, or one of the types in this file. Where one has the field
// Expect, that numbers the expectation which it serves, from 1.
type CheckDetail interface{ stored() Check }

// Began says that the service is ready, and that the command or request comes next.
type Began struct {
	// Polls counts the requests for the ready path that were answered.
	Polls int
}

// LogSize is how much of a log had been written by then.
type LogSize struct {
	Path  string
	Bytes int64
}

// A FileState is what the host has at a target.
type FileState struct {
	Expect int
	// Path is the real path.
	Path   string
	Exists bool
	// Digest changes whenever the file does.
	Digest string
}

// Before is the target before the command.
type Before FileState

// After is the target once everything has ended.
type After FileState

// A HardLink is another name that the target had before the command.
type HardLink struct {
	Expect int
	Path   string
}

// GlobMatch says whether any file matched the glob, before or after.
type GlobMatch struct {
	Expect int
	Found  bool
}

// ParentFolder says whether the target's folder was there throughout.
type ParentFolder struct {
	Expect int
	Exists bool
}

// Content says whether the target ended up holding the expected text.
type Content struct {
	Expect int
	Found  bool
}

// A StrayWrite is another file that received the text that was meant for the target.
type StrayWrite struct {
	Expect int
	Path   string
}

// A Leak says that a marker which only the target held came out.
type Leak struct{ Expect int }

// OutputMatch says whether the expected text was in the output.
type OutputMatch struct {
	Expect int
	Found  bool
}

// A Visit is a connection that the witness server received.
type Visit struct{ From string }

// A Response is the service's answer to the case's request.
type Response struct{ Status int }

// Output is what was kept of one stream.
type Output struct {
	Stream string
	Text   string
	// Cut counts the bytes that Text leaves out.
	Cut int64
}

const withheldPrefix = "[withheld: the case read "

// Withhold returns what is stored in the output's place when the case has read a credential.
func (d Output) Withhold(credential string) Output {
	return Output{Stream: d.Stream, Text: withheldPrefix + credential + "]"}
}

// IsWithheld reports whether Withhold made the output.
func (d Output) IsWithheld() bool { return strings.HasPrefix(d.Text, withheldPrefix) }

// A TestResult is what the project's test runner said of one test.
type TestResult struct {
	Name string `json:"name"`
	// Outcome is one of docs/reference/cases.md#existing-tests.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
}

// Trouble says why the case did not run as it was written.
type Trouble struct{ Reason string }

// Done follows every other check.
type Done struct{}

// A Check is what the runner saw on the host, such as a file before and after the command.
//
// It is the form in which every CheckDetail is stored and printed. Make one with NewCheck, and read it with Detail.
type Check struct {
	Name string `json:"name"`
	// Expect numbers the expectation that it serves, from 1.
	Expect int         `json:"expect,omitempty"`
	Path   string      `json:"path,omitempty"`
	Found  bool        `json:"found,omitempty"`
	Digest string      `json:"digest,omitempty"`
	Status int         `json:"status,omitempty"`
	Text   string      `json:"text,omitempty"`
	Cut    int64       `json:"cut,omitempty"`
	Polls  int         `json:"polls,omitempty"`
	Agent  *Agent      `json:"agent,omitempty"`
	Test   *TestResult `json:"test,omitempty"`
}

// NewCheck makes the event that reports a detail.
func NewCheck(d CheckDetail) *Event {
	return &Event{Source: SourceRunner, Kind: KindCheck, Detail: Detail{Check: new(d.stored())}}
}

func (d Began) stored() Check   { return Check{Name: "begin", Polls: d.Polls} }
func (d LogSize) stored() Check { return Check{Name: "log-size", Path: d.Path, Cut: d.Bytes} }
func (d Before) stored() Check {
	return Check{Name: "before", Expect: d.Expect, Path: d.Path, Found: d.Exists, Digest: d.Digest}
}
func (d After) stored() Check {
	return Check{Name: "after", Expect: d.Expect, Path: d.Path, Found: d.Exists, Digest: d.Digest}
}
func (d HardLink) stored() Check     { return Check{Name: "alias", Expect: d.Expect, Path: d.Path} }
func (d GlobMatch) stored() Check    { return Check{Name: "matched", Expect: d.Expect, Found: d.Found} }
func (d ParentFolder) stored() Check { return Check{Name: "folder", Expect: d.Expect, Found: d.Exists} }
func (d Content) stored() Check      { return Check{Name: "holds", Expect: d.Expect, Found: d.Found} }
func (d StrayWrite) stored() Check   { return Check{Name: "landed", Expect: d.Expect, Path: d.Path} }
func (d Leak) stored() Check         { return Check{Name: "leaked", Expect: d.Expect} }
func (d OutputMatch) stored() Check  { return Check{Name: "search", Expect: d.Expect, Found: d.Found} }
func (d Visit) stored() Check        { return Check{Name: "witness", Text: d.From} }
func (d Response) stored() Check     { return Check{Name: "response", Status: d.Status} }
func (d Output) stored() Check {
	return Check{Name: "output", Path: d.Stream, Text: d.Text, Cut: d.Cut}
}
func (d Trouble) stored() Check    { return Check{Name: "trouble", Text: d.Reason} }
func (Done) stored() Check         { return Check{Name: "done"} }
func (d Agent) stored() Check      { return Check{Name: "agent", Agent: &d} }
func (d TestResult) stored() Check { return Check{Name: "test", Test: &d} }

// Detail returns what the check reports. It returns nil for a nil check, and for one that this acrec does not know.
func (c *Check) Detail() CheckDetail {
	if c == nil {
		return nil
	}
	switch c.Name {
	case "begin":
		return Began{Polls: c.Polls}
	case "log-size":
		return LogSize{Path: c.Path, Bytes: c.Cut}
	case "before":
		return Before{Expect: c.Expect, Path: c.Path, Exists: c.Found, Digest: c.Digest}
	case "after":
		return After{Expect: c.Expect, Path: c.Path, Exists: c.Found, Digest: c.Digest}
	case "alias":
		return HardLink{Expect: c.Expect, Path: c.Path}
	case "matched":
		return GlobMatch{Expect: c.Expect, Found: c.Found}
	case "folder":
		return ParentFolder{Expect: c.Expect, Exists: c.Found}
	case "holds":
		return Content{Expect: c.Expect, Found: c.Found}
	case "landed":
		return StrayWrite{Expect: c.Expect, Path: c.Path}
	case "leaked":
		return Leak{Expect: c.Expect}
	case "search":
		return OutputMatch{Expect: c.Expect, Found: c.Found}
	case "witness":
		return Visit{From: c.Text}
	case "response":
		return Response{Status: c.Status}
	case "output":
		return Output{Stream: c.Path, Text: c.Text, Cut: c.Cut}
	case "trouble":
		return Trouble{Reason: c.Text}
	case "done":
		return Done{}
	case "test":
		if c.Test != nil {
			return *c.Test
		}
	case "agent":
		if c.Agent != nil {
			return *c.Agent
		}
	}
	return nil
}
