package auditlog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/auditlog/internal/format"
)

// A source is one FORMAT:GLOB.
type source struct {
	format *format.Format
	opts   Options
	pub    event.Publisher

	// truncations is nil unless the logs are followed.
	truncations *truncationWatch

	spec string
	// glob is absolute, and has the special characters of its folder escaped.
	glob     string
	wildcard bool
	// root is the folder above the glob's first wildcard, and depth how many folders may lie between it and a log.
	root  string
	depth int
	// found is set once a log of this run has been seen, and stale once any file has.
	found, stale bool
	// unreadable holds why each matching file could not be opened.
	unreadable map[string]error
}

func newSources(opts Options, pub event.Publisher) ([]*source, error) {
	catalog, err := format.NewCatalog(opts.Settings.Formats, opts.Settings.Zone, opts.Settings.Window)
	if err != nil {
		return nil, err
	}
	var sources []*source
	for _, spec := range opts.Specs {
		s := &source{opts: opts, pub: pub, spec: spec, unreadable: map[string]error{}}
		if err := s.parse(catalog); err != nil {
			return nil, fmt.Errorf("audit log %q: %w", spec, err)
		}
		i := slices.IndexFunc(sources, func(other *source) bool { return other.glob == s.glob })
		if i < 0 {
			sources = append(sources, s)
		} else if !strings.EqualFold(formatOf(sources[i].spec), formatOf(spec)) {
			return nil, fmt.Errorf("audit logs %q and %q read the same log in two formats", sources[i].spec, spec)
		}
	}
	return sources, nil
}

func formatOf(spec string) string {
	name, _, _ := strings.Cut(spec, ":")
	return name
}

func (s *source) parse(catalog *format.Catalog) (err error) {
	name, glob, _ := strings.Cut(s.spec, ":")
	if glob == "" {
		return errors.New("write FORMAT:GLOB, such as jsonl:audit.log or auto:logs/*.log")
	}
	if s.format, err = catalog.Named(name); err != nil {
		return err
	}
	if glob == event.StdoutLog {
		s.glob = glob
		return nil
	}
	base, glob := s.split(glob)
	if _, err := os.Lstat(filepath.Join(base, glob)); err == nil {
		glob = EscapeGlob(glob)
	}
	if !doublestar.ValidatePattern(glob) {
		return errors.New("the glob has an unclosed [ or {")
	}
	s.glob, s.wildcard = filepath.Join(EscapeGlob(base), glob), hasWildcard(glob)
	s.root, glob = doublestar.SplitPattern(s.glob)
	if s.depth = strings.Count(glob, "/"); strings.Contains(glob, "**") {
		s.depth = math.MaxInt
	}
	return nil
}

// split parts a glob into the folder that it is relative to and the rest.
func (s *source) split(glob string) (base, rest string) {
	if rest, ok := strings.CutPrefix(glob, "~/"); ok {
		return s.opts.Home, rest
	}
	if filepath.IsAbs(glob) {
		return "/", glob
	}
	base, _ = filepath.Abs(cmp.Or(s.opts.Dir, s.opts.Workspace))
	return base, glob
}

var globEscaper = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `\`, `\\`)

// EscapeGlob makes a path fit to stand in the GLOB of FORMAT:GLOB.
func EscapeGlob(path string) string { return globEscaper.Replace(path) }

func unescapeGlob(glob string) string {
	var b strings.Builder
	for i := 0; i < len(glob); i++ {
		if glob[i] == '\\' && i+1 < len(glob) {
			i++
		}
		b.WriteByte(glob[i])
	}
	return b.String()
}

func hasWildcard(glob string) bool {
	for i := 0; i < len(glob); i++ {
		if glob[i] == '\\' {
			i++
		} else if strings.IndexByte("*?[]{}", glob[i]) >= 0 {
			return true
		}
	}
	return false
}

// list returns the matching paths. While following, it adds the names that
// rotation gives them, since a log can come and be renamed between two looks.
func (s *source) list() []string {
	glob := s.glob
	if !s.opts.FromStart && !strings.HasSuffix(glob, "*") {
		glob += "*"
	}
	paths, _ := doublestar.FilepathGlob(glob) // the pattern is valid, and unreadable folders match nothing
	if glob == s.glob {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !s.follows(path) })
}

// follows reports whether a path is a log's, or one that rotation gives it.
func (s *source) follows(path string) bool {
	original, rotated := event.Unrotated(path)
	return s.matches(path) || rotated && s.matches(original)
}

// searches reports whether a folder may hold a log, or lies on the way to one that may.
func (s *source) searches(dir string) bool {
	return pattern.Within(s.root, dir) || pattern.Within(dir, s.root) && s.depthOf(dir) <= s.depth
}

// searchesBelow reports whether that is true of some folder in dir.
func (s *source) searchesBelow(dir string) bool {
	if pattern.Within(dir, s.root) {
		return s.depthOf(dir) < s.depth
	}
	return pattern.Within(s.root, dir)
}

func (s *source) depthOf(dir string) int {
	return strings.Count(strings.TrimSuffix(dir, "/"), "/") - strings.Count(strings.TrimSuffix(s.root, "/"), "/")
}

func (s *source) matches(path string) bool { return doublestar.MatchUnvalidated(s.glob, path) }

// missing returns a gap for each log that cannot be read, or for one that has not appeared.
func (s *source) missing() (gaps []event.Gap) {
	add := func(log, reason string) {
		gaps = append(gaps, event.Gap{Kind: event.GapLogMissing, Log: log, Reason: reason, Spoils: []event.Evidence{event.Log}})
	}
	for _, path := range slices.Sorted(maps.Keys(s.unreadable)) {
		add(path, fmt.Sprintf("cannot read the audit log %s: %v", path, s.unreadable[path]))
	}
	if s.found || len(s.unreadable) > 0 {
		return gaps
	}
	why := "no file matches it"
	if s.glob == event.StdoutLog {
		why = "nothing was printed"
	} else if s.stale {
		why = "nothing was added to any file that matches it"
	}
	add("", fmt.Sprintf("the audit log %s never appeared: %s", s.spec, why))
	return gaps
}

func (s *source) gap(g event.Gap) {
	g.Spoils = []event.Evidence{event.Log}
	s.pub.Publish(&event.Event{Source: event.SourceApp, Kind: event.KindGap, Detail: event.Detail{Gap: &g}})
}
