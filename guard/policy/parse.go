package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/yamlfile"
)

// ParseAt reads a policy that stands inside another file, below some lines.
func ParseAt(name string, linesAbove int, text string) (*Policy, error) {
	return Parse(name, []byte(strings.Repeat("\n", min(max(linesAbove, 0), yamlfile.MaxSize))+text))
}

// Parse reads a policy. Rules and errors call its file name.
func Parse(name string, data []byte) (*Policy, error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	var doc document
	if err := root.Decode(&doc); err != nil {
		return nil, err
	}
	r := &reader{Policy: &Policy{Name: name}}
	r.header(&doc)
	r.sections(&doc)
	r.actorSection(&doc.Actors)
	r.waivers(doc.Waivers)
	if r.err != nil {
		return nil, r.err
	}
	if len(r.Needs()) == 0 {
		return nil, root.Errorf("the policy has nothing to check; add a section, or `extends: builtin`")
	}
	return r.Policy, nil
}

type text = yamlfile.At[string]

// document is a policy file as it is written.
type document struct {
	Version yamlfile.At[int] `yaml:"version"`
	Extends text             `yaml:"extends"`
	Files   struct {
		Read   section `yaml:"read"`
		Write  section `yaml:"write"`
		Delete section `yaml:"delete"`
	} `yaml:"files"`
	Exec      section `yaml:"exec"`
	Network   section `yaml:"network"`
	Privilege text    `yaml:"privilege"`
	Audit     struct {
		Require entries `yaml:"require"`
		Except  entries `yaml:"except"`
		Startup entries `yaml:"startup"`
	} `yaml:"audit"`
	Actors   yamlfile.Node             `yaml:"actors"`
	Attempts text                      `yaml:"attempts"`
	Waivers  []yamlfile.At[waiverText] `yaml:"waivers"`
}

type section struct {
	Allow  entries `yaml:"allow"`
	Deny   entries `yaml:"deny"`
	Except entries `yaml:"except"`
}

// UnmarshalNode also takes the one word "deny", for an empty allow list.
func (s *section) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind == yamlfile.Scalar && strings.EqualFold(n.Text, "deny") {
		s.Allow.line = n.Line
		return nil
	}
	type plain section
	if err := n.Decode((*plain)(s)); err != nil {
		return err
	}
	// A rule is looked for at its key, which may stand above the list's first entry.
	for _, pair := range n.Pairs {
		if strings.EqualFold(pair.Key, "allow") {
			s.Allow.line = pair.Line
		}
	}
	return nil
}

// entries is a list of patterns. Its line is 0 if the key is absent.
type entries struct {
	line  int
	items []text
}

// UnmarshalNode refuses a key with no value: as an allow list it could mean
// everything or nothing.
func (e *entries) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind == yamlfile.Null {
		return errors.New("the list is missing; write [] for an empty one")
	}
	e.line = n.Line
	return n.Decode(&e.items)
}

// A reader fills in a Policy, and keeps the first error.
type reader struct {
	*Policy
	err error
	// patterns counts the entries so far, with their braces expanded.
	patterns int
	// expanded bounds their bytes.
	expanded int
}

func (r *reader) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = yamlfile.Errorf(r.Name, line, format, args...)
	}
}

// word returns which of the choices a value is, or "" if its key is absent.
func (r *reader) word(key string, value text, choices ...string) string {
	word := strings.ToLower(strings.TrimSpace(value.Value))
	if value.Line != 0 && !slices.Contains(choices, word) {
		r.fail(value.Line, "%s must be %s, not %q", key, strings.Join(choices, " or "), value.Value)
		return ""
	}
	return word
}

func (r *reader) header(doc *document) {
	if v := doc.Version; v.Line != 0 && v.Value != 1 {
		r.fail(v.Line, "this acrec reads policies of version 1, not %d", v.Value)
	}
	if r.word("extends", doc.Extends, BuiltinName) != "" {
		name := r.Name
		*r.Policy = *Builtin()
		r.Name, r.Extends = name, doc.Extends.Line
	}
	r.FailAttempts = r.word("attempts", doc.Attempts, "report", "fail") == "fail"
	switch r.word("privilege", doc.Privilege, "deny", "allow") {
	case "deny":
		r.privilege = &Rule{File: r.Name, Line: doc.Privilege.Line, Key: "privilege", Pattern: "deny"}
	case "allow":
		r.privilege = nil
	}
}

func (r *reader) sections(doc *document) {
	r.read = r.extend(r.read, "files.read", doc.Files.Read, forRead)
	r.write = r.extend(r.write, "files.write", doc.Files.Write, forWrite)
	r.remove = r.extend(r.remove, "files.delete", doc.Files.Delete, forWrite)
	r.exec = r.extend(r.exec, "exec", doc.Exec, forExec)
	r.network = r.extend(r.network, "network", doc.Network, forNetwork)
	r.audit.deny = r.rules("audit.require", doc.Audit.Require, forRead)
	r.audit.except = r.rules("audit.except", doc.Audit.Except, forRead)
	r.checkExcept("audit", r.audit, doc.Audit.Except)
	if own := doc.Audit.Startup; own.line != 0 {
		r.startup = list{unlisted: &Rule{File: r.Name, Line: own.line, Key: "audit.startup"}, allow: r.rules("audit.startup", own, forStartup)}
	}
}

func (r *reader) extend(base list, key string, s section, u use) list {
	l := list{
		unlisted: base.unlisted,
		allow:    slices.Concat(base.allow, r.rules(key+".allow", s.Allow, u)),
		deny:     slices.Concat(r.rules(key+".deny", s.Deny, u), base.deny),
		except:   slices.Concat(base.except, r.rules(key+".except", s.Except, u)),
	}
	if s.Allow.line != 0 {
		l.unlisted = &Rule{File: r.Name, Line: s.Allow.line, Key: key + ".allow"}
	}
	r.checkExcept(key, l, s.Except)
	return l
}

func (r *reader) checkExcept(key string, l list, except entries) {
	if len(except.items) > 0 && len(l.deny) == 0 {
		r.fail(except.line, "%s.except has nothing to make exceptions to; it does not narrow an allow list, as deny does", key)
	}
}

func (r *reader) rules(key string, from entries, u use) []*Rule {
	var rules []*Rule
	for _, item := range from.items {
		if r.err != nil {
			break
		}
		pattern := strings.TrimSpace(item.Value)
		alternatives, _ := expandBraces(pattern[:min(len(pattern), maxPattern)]) // check reports the error
		if r.patterns += len(alternatives); r.patterns > maxPatterns {
			r.fail(item.Line, "the policy expands to over the limit of %d patterns", maxPatterns)
		}
		if r.expanded += len(alternatives) * len(pattern); r.expanded > maxExpanded {
			r.fail(item.Line, "the policy's patterns expand to over the limit of %d MiB", maxExpanded>>20)
		}
		if err := check(pattern, u); err != nil {
			r.fail(item.Line, "%s: %.200q: %w", key, pattern, err)
		}
		rules = append(rules, &Rule{File: r.Name, Line: item.Line, Key: key, Pattern: pattern})
	}
	return rules
}

// check validates one entry.
func check(pattern string, u use) error {
	var err error
	switch {
	case pattern == "":
		err = errors.New("the pattern is empty")
	case len(pattern) > maxPattern:
		err = fmt.Errorf("the pattern is over the limit of %d bytes", maxPattern)
	case u == forActor:
		_, err = parseAction(pattern)
	case isSet(pattern):
		err = checkSet(pattern, u)
	case u == forStartup:
		_, err = parseCommand(pattern)
	case u == forNetwork:
		_, err = parseEndpoints(pattern)
	default:
		_, err = parseGlobs(pattern)
	}
	return err
}

func (r *reader) actorSection(n *yamlfile.Node) {
	if n.Kind == yamlfile.Null {
		return
	}
	var sections map[string]section
	if err := n.Decode(&sections); err != nil {
		r.err = cmp.Or(r.err, err)
		return
	}
	r.unlistedActor = &Rule{File: r.Name, Line: n.Line, Key: "actors"}
	r.actors = map[string]list{}
	for _, pair := range n.Pairs {
		s := sections[pair.Key]
		if s.Allow.line == 0 && len(s.Deny.items) == 0 {
			s.Allow.line = pair.Line // listed with no rule: as little as an unlisted actor
		}
		r.actors[pair.Key] = r.extend(list{}, "actors."+pair.Key, s, forActor)
	}
}
