package policy

import (
	"math/bits"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A glob is a path pattern, ready to match clean, absolute paths.
//
// It goes name by name, and leaves to doublestar only the wildcards within one
// name. So a class never matches a slash, and "/w/a*/**" matches "/w/a" as
// "/w/**" matches "/w".
type glob struct {
	// prefix is the literal start, with no slash at its end.
	prefix string
	rest   []segment
	// needle is text that every match holds after the prefix.
	needle string
	// hole is a folder that the glob does not reach into.
	hole string

	rule  *Rule
	order int
}

type segment struct {
	kind segmentKind
	text string
}

type segmentKind uint8

const (
	exact    segmentKind = iota
	suffix               // *text
	wildcard             // any other pattern for one name
	anyDepth             // **
)

func newSegment(text string) segment {
	if text == "**" {
		return segment{kind: anyDepth}
	}
	if name, ok := literal(text); ok {
		return segment{exact, name}
	}
	if end, ok := literal(text[1:]); ok && text[0] == '*' {
		return segment{suffix, end}
	}
	return segment{wildcard, text}
}

// needle returns text that every name that matches must hold.
func (s segment) needle() string {
	if s.kind != wildcard {
		return s.text
	}
	plain := s.text[:strings.IndexAny(s.text+"[", `[\`)]
	longest := ""
	for run := range strings.FieldsFuncSeq(plain, func(r rune) bool { return r == '*' || r == '?' }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

func (s segment) matches(name string) bool {
	switch s.kind {
	case exact:
		return name == s.text
	case suffix:
		return strings.HasSuffix(name, s.text)
	default:
		return doublestar.MatchUnvalidated(s.text, name)
	}
}

// A state has bit i set if the first i segments can match the names read so far.
type state uint64

// settle lets each ** match no name at all.
func (g *glob) settle(s state) state {
	for i, segment := range g.rest {
		if segment.kind == anyDepth && s&(1<<i) != 0 {
			s |= 2 << i
		}
	}
	return s
}

// walk reads what follows the prefix in a path. It also returns the segments
// that the last name itself matched, as opposed to being passed over by a **.
func (g *glob) walk(tail string) (s, last state) {
	s = g.settle(1)
	for tail != "" && s != 0 {
		var name string
		name, tail = firstName(tail)
		var stay state
		last = 0
		for left := s &^ (1 << len(g.rest)); left != 0; left &= left - 1 {
			if i := bits.TrailingZeros64(uint64(left)); g.rest[i].kind == anyDepth {
				stay |= 1 << i
			} else if g.rest[i].matches(name) {
				last |= 1 << i
			}
		}
		s = g.settle(stay | last<<1)
	}
	return s, last
}

// firstName splits "/a/b" into "a" and "/b".
func firstName(path string) (name, tail string) {
	if i := strings.IndexByte(path[1:], '/'); i >= 0 {
		return path[1 : i+1], path[i+1:]
	}
	return path[1:], ""
}

// matches takes a path that is known to lie within the prefix.
func (g *glob) matches(path string) bool {
	tail := path[len(g.prefix):]
	switch {
	case g.needle != "" && !strings.Contains(tail, g.needle), g.hole != "" && Within(path, g.hole):
		return false
	case len(g.rest) == 0:
		return tail == ""
	case len(g.rest) == 1 && g.rest[0].kind == anyDepth:
		return true
	}
	s, _ := g.walk(tail)
	return s&(1<<len(g.rest)) != 0
}

// leadsThrough reports whether the glob names path as a folder on the way to its
// matches. A wildcard could as well have met a file, so it counts only for a
// known folder.
func (g *glob) leadsThrough(path string, isFolder bool) bool {
	if Within(g.prefix, path) {
		return g.prefix != path || len(g.rest) > 0
	}
	if !Within(path, g.prefix) {
		return false
	}
	_, last := g.walk(path[len(g.prefix):])
	for i := range len(g.rest) - 1 {
		if last&(1<<i) != 0 && (isFolder || g.rest[i].kind == exact) {
			return true
		}
	}
	return false
}

// beneath is how far the glob has come at path, towards matches below it.
func (g *glob) beneath(path string) state {
	if !Within(path, g.prefix) {
		return 0
	}
	s, _ := g.walk(path[len(g.prefix):])
	return s &^ (1 << len(g.rest))
}

// A globSet keeps globs in a tree by their prefixes, so that the time to match a
// path does not grow with their number.
type globSet struct {
	root globNode
	all  []*glob
	// anyRule means that it does not matter which of several globs matches.
	anyRule bool
}

type globNode struct {
	children map[string]*globNode
	globs    []*glob
}

func (set *globSet) add(g glob) {
	for _, s := range g.rest {
		if text := s.needle(); len(text) > len(g.needle) {
			g.needle = text
		}
	}
	g.order = len(set.all)
	set.all = append(set.all, &g)
	node := &set.root
	for tail := g.prefix; tail != ""; {
		var name string
		name, tail = firstName(tail)
		if node.children == nil {
			node.children = map[string]*globNode{}
		}
		if node.children[name] == nil {
			node.children[name] = &globNode{}
		}
		node = node.children[name]
	}
	node.globs = append(node.globs, &g)
}

// first returns the rule of the earliest glob that matches, or nil.
func (set *globSet) first(path string) *Rule {
	if len(set.all) == 0 || !strings.HasPrefix(path, "/") {
		return nil
	}
	path = strings.TrimSuffix(path, "/")
	var found *glob
	for node, tail := &set.root, path; node != nil; {
		for _, g := range node.globs {
			if (found == nil || g.order < found.order) && g.matches(path) {
				found = g
			}
		}
		if tail == "" || node.children == nil || found != nil && set.anyRule {
			break
		}
		var name string
		name, tail = firstName(tail)
		node = node.children[name]
	}
	if found == nil {
		return nil
	}
	return found.rule
}

// matchText matches text that is no path. Only * is special, and it stands for anything.
func matchText(pattern, s string) bool {
	parts := strings.Split(pattern, "*")
	s, ok := strings.CutPrefix(s, parts[0])
	if !ok || len(parts) == 1 {
		return ok && s == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, s, ok = strings.Cut(s, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(s, parts[len(parts)-1])
}
