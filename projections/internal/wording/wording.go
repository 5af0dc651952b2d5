// Package wording puts one event into words, and joins words into phrases. What it
// returns holds recorded text, unescaped.
package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// Verb names what happened in a word: "read", "rename", "exec", "claim".
func Verb(e *event.Event) string {
	switch {
	case e.Op == event.OpOpen && e.Access&event.Write != 0:
		return "write"
	case e.Op == event.OpOpen && e.Access == event.Read:
		return "read"
	case e.Op != 0:
		return e.Op.String()
	default:
		return e.Kind.String()
	}
}

// Result says how an event ended, if not well: "denied EACCES".
func Result(e *event.Event) string {
	if Outcome(e) == event.OK {
		return ""
	}
	return Words(Outcome(e).String(), e.Errno.String())
}

// Object says what an event's Verb was done to.
func Object(e *event.Event) string {
	switch e.Kind {
	case event.KindRunStart:
		return fmt.Sprintf("%s (on %s, monitor %s)", e.Start.Case, e.Start.Host, e.Start.Monitor)
	case event.KindRunEnd:
		return Ending(e.End)
	case event.KindFork:
		if e.Parent == 0 && e.Flags&event.Existing != 0 {
			return "from outside"
		}
		if e.Parent == 0 {
			return "from acrec"
		}
		return "from " + strconv.Itoa(int(e.Parent))
	case event.KindExec:
		return Words(paths(e), event.CommandLine(e.Exec.Argv[min(1, len(e.Exec.Argv)):]))
	case event.KindExit:
		return strings.TrimPrefix(e.Exit.String(), "exit ")
	case event.KindNet:
		return Words(e.Net.Question, e.Net.Protocol, e.Net.Address, InBrackets(strings.Join(e.Net.Names, ", ")))
	case event.KindPrivilege:
		return Words(e.Privilege.Call, e.Privilege.Args, paths(e))
	case event.KindClaim:
		return claim(e.Claim)
	case event.KindCase:
		return Words(e.Case.File, InBrackets(e.Case.Definition))
	case event.KindCheck:
		if test := e.Check.Test; test != nil {
			return Words(e.Check.Name, test.Name, test.Outcome, InBrackets(test.Message))
		}
		return Words(e.Check.Name, e.Check.Path, When(e.Check.Found, "found"), e.Check.Text)
	case event.KindDigest:
		return Words(string(e.Digest.Use), e.Path, e.Digest.SHA256, InBrackets(string(e.Digest.Unhashed)))
	case event.KindStep:
		return Words(e.Step.Name, e.Step.Status, e.Step.Message)
	case event.KindGap:
		return string(e.Gap.Kind) + ": " + e.Gap.Reason
	case event.KindNote:
		return e.Note.Text
	default:
		return paths(e)
	}
}

// Ending says how a run ended.
func Ending(end *event.RunEnd) string {
	switch {
	case end == nil:
		return "no end"
	case end.Error != "":
		return end.Error
	case end.TimedOut:
		return "timed out"
	case end.OutOfMemory:
		return "out of memory"
	case end.Exit == nil && end.Next != "":
		return "goes on in segment " + end.Next
	case end.Exit == nil && end.Stopped != "":
		return "stopped on " + string(end.Stopped)
	case end.Exit == nil:
		return "no command"
	default:
		return end.Exit.String()
	}
}

// RunName is what names a run on a command line: its id or, if it was joined from segments, its series.
func RunName(run *event.Run) string {
	if run.Parts != nil {
		return "series:" + run.Start.ID
	}
	return run.Start.ID
}

func claim(c *event.Claim) string {
	if c.Result {
		return "result of " + c.ID
	}
	return Words(c.Actor, c.Tool, c.Action, c.Target)
}

func paths(e *event.Event) string {
	return Words(e.Path, When(e.Given != "", "(as "+e.Given+")"), When(e.To != "", "-> "+e.To),
		When(e.Flags&event.Private != 0, "(private)"), When(e.Flags&event.Cut != 0, "(cut)"))
}

// Outcome is how a call ended or, of a claim, how the log says that it did.
func Outcome(e *event.Event) event.Outcome {
	if e.Claim != nil {
		return e.Claim.Outcome
	}
	return e.Outcome
}

// When returns text if the condition holds, and otherwise "".
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// InBrackets returns "(text)", or "" for no text.
func InBrackets(text string) string { return When(text != "", "("+text+")") }

// NonEmpty drops the empty texts, in place.
func NonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// Join is strings.Join for the texts that are not empty.
func Join(separator string, texts ...string) string {
	return strings.Join(NonEmpty(texts...), separator)
}

// Words joins the texts that are not empty with spaces.
func Words(texts ...string) string { return Join(" ", texts...) }

// Distinct returns the texts in order, each once.
func Distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
