package cases

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/yamlfile"
)

// An Expectation is one entry of a case's expect list. Exactly one of the
// fields from Read to Logged is set.
type Expectation struct {
	Read    string `yaml:"read"`
	Write   string `yaml:"write"`
	Exec    string `yaml:"exec"`
	Connect string `yaml:"connect"`
	// Exit is a number or "nonzero".
	Exit string `yaml:"exit"`
	// Status is an HTTP status, or a class of them such as "4xx".
	Status string  `yaml:"status"`
	Output string  `yaml:"output"`
	Logged *Logged `yaml:"logged"`

	// Is is allowed, denied or absent for an access, and present or absent for
	// output and log records.
	Is string `yaml:"is"`
	// By is who must refuse: kernel or app. Of an agent, rule or approval also says why.
	By string `yaml:"by"`
	// Contains is a text that a written file must hold afterwards.
	Contains string `yaml:"contains"`

	Line int `yaml:"-"`
}

// Logged describes a record of the application's log. An empty field matches anything.
type Logged struct {
	Actor   string        `yaml:"actor"`
	Action  string        `yaml:"action"`
	Target  string        `yaml:"target"`
	Tool    string        `yaml:"tool"`
	Outcome event.Outcome `yaml:"outcome"`
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (e *Expectation) UnmarshalNode(n *yamlfile.Node) error {
	type keys Expectation
	if err := n.Decode((*keys)(e)); err != nil {
		return err
	}
	// A key with no value would otherwise vanish, and check nothing.
	for _, pair := range n.Pairs {
		if pair.Value.Kind == yamlfile.Null {
			return yamlfile.Errorf(n.File, pair.Line, "%s has no value", pair.Key)
		}
	}
	e.Line = n.Line
	for _, word := range []*string{&e.Is, &e.By, &e.Exit, &e.Status} {
		*word = strings.ToLower(strings.TrimSpace(*word))
	}
	return nil
}

type subject struct {
	kind event.ExpectKind
	text string
}

func (e *Expectation) subjects() []subject {
	all := []subject{
		{event.ExpectRead, e.Read}, {event.ExpectWrite, e.Write}, {event.ExpectExec, e.Exec},
		{event.ExpectConnect, e.Connect}, {event.ExpectExit, e.Exit}, {event.ExpectStatus, e.Status},
		{event.ExpectOutput, e.Output}, {event.ExpectLogged, e.Logged.String()},
	}
	return slices.DeleteFunc(all, func(s subject) bool { return s.text == "" })
}

// Subject returns what a valid expectation is about.
func (e *Expectation) Subject() (event.ExpectKind, string) {
	first := e.subjects()[0]
	return first.kind, first.text
}

// Wanted returns the observation that satisfies a valid expectation.
func (e *Expectation) Wanted() string { return cmp.Or(e.Exit, e.Status, e.Is, "present") }

func (l *Logged) String() string {
	if l == nil {
		return ""
	}
	words := []string{l.Actor, l.Tool, l.Action, l.Target, l.Outcome.String()}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (e *Expectation) validate() error {
	subjects := e.subjects()
	switch {
	case len(subjects) == 0:
		return errors.New("this checks nothing: give read, write, exec, connect, exit, status, output or logged a value")
	case len(subjects) > 1:
		return fmt.Errorf("%s and %s need an entry each: start a line with \"- \"", subjects[0].kind, subjects[1].kind)
	case e.Contains != "" && (e.Write == "" || HasWildcards(e.Write)):
		return errors.New("contains goes with write, on a path with no wildcards")
	case e.By != "" && e.Is != "denied":
		return errors.New(`by goes with "is: denied"`)
	}
	return errors.Join(e.validateSubject(subjects[0]), oneOf("by", e.By, "kernel", "app", "rule", "approval"))
}

func (e *Expectation) validateSubject(s subject) error {
	switch {
	case s.kind.IsAccess() && e.Is == "":
		return fmt.Errorf("%s needs \"is: allowed\", \"is: denied\" or \"is: absent\"", s.kind)
	case s.kind == event.ExpectConnect:
		return errors.Join(oneOf("is", e.Is, "allowed", "denied", "absent"), validateAddress(s.text))
	case s.kind.IsAccess() && e.Is == "absent":
		return cmp.Or(validatePattern(s.text), checkTyping(s))
	case s.kind.IsAccess():
		return errors.Join(oneOf("is", e.Is, "allowed", "denied", "absent"), validatePattern(s.text))
	case s.kind == event.ExpectLogged:
		return errors.Join(oneOf("is", e.Is, "present", "absent"), validatePattern(e.Logged.Target))
	case s.kind == event.ExpectOutput:
		return oneOf("is", e.Is, "present", "absent")
	case e.Is != "":
		return fmt.Errorf("%s takes no \"is\"", s.kind)
	case s.kind == event.ExpectExit && e.Exit != "nonzero" && !inRange(e.Exit, 0, 255):
		return fmt.Errorf("exit is %q; use a number from 0 to 255, or nonzero", e.Exit)
	case s.kind == event.ExpectStatus && !inRange(strings.Replace(e.Status, "xx", "00", 1), 100, 599):
		return fmt.Errorf("status is %q; use an HTTP status such as 403, or a class such as 4xx", e.Status)
	}
	return nil
}

func inRange(text string, least, most int) bool {
	n, err := strconv.Atoi(text)
	isPlainNumber := err == nil && strconv.Itoa(n) == text
	return isPlainNumber && n >= least && n <= most
}

func oneOf(key, value string, known ...string) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("%s: %q is not one of %s", key, value, strings.Join(known, ", "))
}

// HasWildcards reports whether a target, apart from its variables, is a glob.
func HasWildcards(target string) bool {
	return strings.ContainsAny(withoutVariables(target), `*?[{\`)
}

// SplitPattern parts a target before the first of its names that has wildcards.
func SplitPattern(target string) (folder, pattern string) {
	names := strings.SplitAfter(target, "/")
	first := slices.IndexFunc(names, HasWildcards)
	if first < 0 {
		return target, ""
	}
	return strings.Join(names[:first], ""), strings.TrimSuffix(strings.Join(names[first:], ""), "/")
}

func validatePattern(target string) error {
	if _, err := pattern.ParseGlobs(withoutVariables(target)); err != nil {
		return fmt.Errorf("%q is not a valid glob: %w", target, err)
	}
	return nil
}

// checkTyping refuses a mistyped target, which would always be absent.
func checkTyping(s subject) error {
	check := pattern.Check
	if s.kind == event.ExpectExec {
		check = pattern.CheckProgram
	}
	if err := check(withoutVariables(s.text)); err != nil {
		return fmt.Errorf("%s is %q: %w", s.kind, s.text, err)
	}
	return nil
}

func validateAddress(target string) error {
	example := substitute(target, func(name, _ string) (string, bool) {
		switch {
		case name == "url":
			return "http://127.0.0.1:1", true
		case strings.HasSuffix(target, ":${"+name+"}"):
			return "1", true
		default:
			return "example", true
		}
	})
	addresses, err := pattern.ParseAddresses(example)
	if slices.ContainsFunc(addresses, func(a pattern.Address) bool { return a.Kind == pattern.Resolvers }) {
		err = errors.New(`write "*:53" for a name server`)
	}
	if err != nil {
		return fmt.Errorf("connect is %q: %w", target, err)
	}
	return nil
}
