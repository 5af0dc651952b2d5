package verdicts

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

// A Reach shows how far a run got. Fix coverage holds two runs' against each other, so
// all but OtherCode is filled only for a case that backs a fix.
type Reach struct {
	// Stumble is a line of output in which a program turned its arguments down, or did not load or build.
	Stumble string
	// Crash is a line that tells of an error which nothing handled.
	Crash string
	// Missing holds the lines that say that something is not there.
	Missing []string
	// Withheld means that the output, which may have held either, was not kept.
	Withheld bool
	// Failed means that the command did not exit 0.
	Failed bool
	// OtherCode is a file of the checkout that a run at an older revision took code from.
	OtherCode string
	// Used holds the project's files that were opened or run, and Sought those that were
	// not found, or were only named as an argument.
	Used, Sought map[string]bool
	// Printed means that there was some output.
	Printed bool

	// changed holds those of Used that the run wrote, and lacks what its project was without.
	changed map[string]bool
	lacks   []string
}

// LackedData returns a file, other than code, that today's run read and this run's project was without.
func (r Reach) LackedData(today Reach) string {
	for _, file := range slices.Sorted(maps.Keys(today.Used)) {
		if r.Used[file] || today.changed[file] || !isData(file) {
			continue
		}
		if slices.ContainsFunc(r.lacks, func(lacked string) bool { return pattern.Within(file, lacked) }) {
			return file
		}
	}
	return ""
}

// toolsOwn matches the caches, package records and settings that a test's runner reads whatever the test does.
var toolsOwn = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\.[^/]+/|\.(egg|dist)-info/|(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini)$`)
})

func isData(file string) bool {
	return !slices.Contains(codeExtensions, path.Ext(file)) && !toolsOwn().MatchString(file)
}

// maxReached bounds each of a Reach's sets.
const maxReached = 20_000

// stumbles matches what programs print when they stop before their work.
var stumbles = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^.*(` + strings.Join([]string{
		// Usage.
		`^(?i:usage)( of \S+)?:`, `(?i:(unknown|unrecogni[sz]ed|invalid|illegal|bad|no such) (option|flag|switch|(sub)?command))\b`,
		`(?i:(unknown|unrecogni[sz]ed|unexpected) arguments?)[: ]`, `flag provided but not defined`, `arguments are required: `,
		// Loading and collection.
		`\b(ModuleNotFound|Import|Indentation)Error: `, `: No module named `, `Cannot find (module|package) `, `^SyntaxError: (invalid|expected|unterminated|unmatched|'|The requested)`,
		`errors? during collection`, `(?i:^no tests ran)`, `^No (test files|tests) found`, `^ERROR: (file or directory )?not found`, `(?i:^npm err.*missing script)`, `No rule to make target`, `: [Ss]yntax error`,
		// Compilation.
		`\[(build|setup) failed\]`, `could not compile`, `^\S+\.go:\d+:\d+: `, `^\S+:\d+:\d+: (fatal )?error`, `error TS\d+: `, `COMPILATION ERROR`,
	}, "|") + `).*`)
})

// tellsOfMissing matches a line such as "cannot open a.txt", or "assert False, where False = exists('a.txt')".
var tellsOfMissing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^.*(no such file|ENOENT|not found|missing|exist|is_?file|(cannot|can't|could not) (find|open|stat)).*`)
})

// maxMissing bounds the lines of that kind that are kept of one text.
const maxMissing = 10

// lookedForByTools are the files that tools try in every folder, and do as well without.
var lookedForByTools = []string{
	"package.json", "tsconfig.json", "go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt", "pyvenv.cfg",
	".gitignore", ".gitattributes", ".python-version", ".npmrc", ".coverage",
}

var codeExtensions = []string{".py", ".pyc", ".so", ".go", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".rb", ".php", ".rs", ".java", ".class"}

func (f *Follower) seeReach(s *model.Step) {
	for i := range s.Accesses {
		access := &s.Accesses[i]
		if s.Succeeded() && f.reach.OtherCode == "" && f.isOtherCode(access) {
			f.reach.OtherCode = access.Path
		}
		switch {
		case len(f.def.Fixes) == 0, s.Flags&event.Folder != 0:
		case s.Succeeded():
			f.noteReached(&f.reach.Used, f.asInProject(access.Path))
			if access.Action.Changes() {
				f.noteReached(&f.reach.changed, access.Path)
			}
		case s.Errno == event.ENOENT && !access.Action.Changes():
			f.noteReached(&f.reach.Sought, access.Path)
		}
	}
	startsCommand := s.Next != nil && s.Succeeded() && len(s.Next.Argv) > 0
	if startsCommand && len(f.def.Fixes) > 0 {
		for _, argument := range s.Next.Argv[1:] {
			file, _, _ := strings.Cut(argument, "::") // as in pytest's node ids
			f.noteReached(&f.reach.Sought, pattern.Absolute(s.Next.Cwd, file))
		}
	}
}

func (f *Follower) noteReached(set *map[string]bool, file string) {
	file, inProject := beneath(file, f.run.Start.Project)
	if !inProject || len(*set) >= maxReached {
		return
	}
	if cases.InClutter(file) || slices.Contains(lookedForByTools, path.Base(file)) {
		return
	}
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[file] = true
}

// asInProject names a file of ${case_dir}, which is today's at any revision, as if the run's project held it.
func (f *Follower) asInProject(file string) string {
	project, checkout := f.run.Start.Project, f.def.Checkout
	if checkout == "" || pattern.Within(file, project) || !pattern.Within(file, path.Join(checkout, path.Dir(f.def.File))) {
		return file
	}
	moved, _ := pattern.Rebase(file, checkout, project)
	return cmp.Or(moved, file)
}

// isOtherCode reports whether a run at an older revision reads today's code, as
// it would through an editable install in a virtualenv outside the project.
func (f *Follower) isOtherCode(access *model.Access) bool {
	if f.def.Checkout == "" || access.Action != model.Read || !slices.Contains(codeExtensions, path.Ext(access.Path)) {
		return false
	}
	file, inCheckout := beneath(access.Path, f.def.Checkout)
	start := &f.run.Start
	isRunsOwn := slices.ContainsFunc([]string{start.Project, start.Workspace}, func(folder string) bool { return pattern.Within(access.Path, folder) })
	if !inCheckout || isRunsOwn {
		return false
	}
	// Python may read a module's bytecode alone.
	if cases.InClutter(strings.Replace(file, "__pycache__/", "", 1)) || isToolchain(file) {
		return false
	}
	// What lies in the case's folder is today's on purpose. Tests are often kept with the code, so theirs must be named.
	if f.hasTests() {
		return !strings.Contains(strings.Join(start.Argv, " "), access.Path)
	}
	return !pattern.Within(access.Path, path.Join(f.def.Checkout, path.Dir(f.def.File)))
}

// isToolchain tells the caches and toolchains that a CI job keeps in its checkout.
func isToolchain(file string) bool {
	return strings.HasPrefix(file, ".") || strings.Contains(file, "pkg/mod/")
}

func (r *record) hasTests() bool {
	return slices.ContainsFunc(r.def.Expect, func(x event.Expectation) bool { return x.Kind == event.ExpectTest })
}

// finishReach adds what the output shows. A test runner's output is about all of its tests, so each test's message stands in for it.
func (f *Follower) finishReach() Reach {
	reach := f.reach
	if len(f.def.Fixes) == 0 {
		return reach
	}
	reach.Failed = f.exitStatus() != 0
	// The case's folder is there for both runs, whether or not the older one comes to read it.
	reach.lacks = slices.DeleteFunc(slices.Clone(f.def.Lacks), func(lacked string) bool {
		folder := path.Dir(f.def.File)
		return folder != "." && (pattern.Within(lacked, folder) || pattern.Within(folder, lacked))
	})
	for _, test := range f.tests {
		reach.Missing = append(reach.Missing, tellsOfMissing().FindAllString(test.Message, maxMissing)...)
	}
	for _, kept := range f.outputs {
		if f.hasTests() || kept.Stream == "setup" || kept.Stream == "response" {
			continue
		}
		reach.Printed = reach.Printed || strings.TrimSpace(kept.Text) != ""
		reach.Withheld = reach.Withheld || kept.IsWithheld()
		reach.Stumble = cmp.Or(reach.Stumble, Stumble(kept.Text))
		reach.Missing = append(reach.Missing, tellsOfMissing().FindAllString(kept.Text, maxMissing)...)
		reach.Crash = cmp.Or(reach.Crash, uncaught().FindString(kept.Text))
	}
	return reach
}

// Stumble returns the first line of a text that tells of wrong usage, or of code that did not load or build.
func Stumble(text string) string {
	return render.Shorten(strings.TrimSpace(stumbles().FindString(text)), 120)
}

// Happened reports whether there is proof of what the check is about, and not merely no sign of it.
func (c *Check) Happened() bool { return c.happened || c.Observed == Denied }
