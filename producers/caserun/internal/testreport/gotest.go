package testreport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/pattern"
)

// maxKept bounds what is kept of one line, and of one crash.
const maxKept = 64 << 10

// A GoTest reads the output of `go test -json` for one package, as it is written.
type GoTest struct {
	IsCode IsCode
	// Plain receives what `go test -v` would have printed.
	Plain io.Writer

	mu      sync.Mutex
	partial []byte
	results []Result
	places  map[string]int
	// running is the test that began or went on last, and crash all that was printed from a panic on.
	running, crash string
	buildError     string
}

// Write implements io.Writer. It never fails.
func (g *GoTest) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for line := range bytes.Lines(p) {
		if g.partial = append(g.partial, line...); bytes.HasSuffix(line, []byte("\n")) || len(g.partial) > maxKept {
			g.readLine(g.partial)
			g.partial = g.partial[:0]
		}
	}
	return len(p), nil
}

var goOutcomes = map[string]testrun.Outcome{"pass": testrun.Passed, "fail": testrun.Violated, "skip": testrun.Skipped}

func (g *GoTest) readLine(line []byte) {
	var e struct{ Action, Test, Output string }
	if json.Unmarshal(line, &e) != nil {
		e.Output = string(line)
	}
	_, _ = io.WriteString(g.Plain, e.Output) // the results do not depend on it
	i, isKnown := g.places[e.Test]
	switch {
	case e.Action == "build-output" && !strings.HasPrefix(e.Output, "#"):
		g.buildError = cmp.Or(g.buildError, "it does not build: "+firstLine(e.Output))
	case e.Action == "run":
		if g.places == nil {
			g.places = map[string]int{}
		}
		g.places[e.Test], g.running = len(g.results), e.Test
		g.results = append(g.results, Result{Name: e.Test, Outcome: testrun.Unfinished})
	case e.Action == "cont":
		g.running = e.Test
	case isKnown && goOutcomes[e.Action] != "":
		g.results[i].Outcome = goOutcomes[e.Action]
	case g.crash != "" || goCrash.MatchString(e.Output):
		if len(g.crash) < maxKept {
			g.crash += e.Output
		}
	case isKnown && e.Output != "" && !goFraming.MatchString(e.Output):
		// Some libraries put their message on the lines after the place.
		if message := &g.results[i].Message; len(*message) < maxMessage {
			*message = strings.TrimSpace(*message + " " + strings.TrimSpace(e.Output))
		}
	}
}

const maxMessage = 200

var (
	goCrash   = regexp.MustCompile(`^(panic|fatal error): `)
	goFraming = regexp.MustCompile(`^\s*(===|---) [A-Z]+`)
)

// Named returns the results of the tests that have these names, and of their subtests.
func (g *GoTest) Named(names []string) []Result {
	g.mu.Lock()
	defer g.mu.Unlock()
	// A test that ends as a subtest does is no result of its own.
	explained := map[string]bool{}
	for _, r := range g.results {
		if r.Outcome == testrun.Violated || r.Outcome == testrun.Unfinished {
			for parent := range parents(r.Name) {
				explained[parent] = true
			}
		}
	}
	results := slices.DeleteFunc(slices.Clone(g.results), func(r Result) bool { return explained[r.Name] })
	for i := range results {
		g.blameCrash(&results[i])
	}
	return choose(results, names, func(name string, i int) bool {
		wanted, levels := strings.Split(strings.ReplaceAll(name, " ", "_"), "/"), strings.Split(results[i].Name, "/")
		// A test that fails before it comes to the subtest is that subtest's result.
		if results[i].Outcome != testrun.Passed {
			wanted = wanted[:min(len(wanted), len(levels))]
		}
		return len(levels) >= len(wanted) && slices.EqualFunc(wanted, levels[:len(wanted)], pattern.Text)
	}, g.buildError)
}

func parents(name string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for i, c := range name {
			if c == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// blameCrash judges the test during which the program crashed by the stack that did.
func (g *GoTest) blameCrash(r *Result) {
	wasRunning := r.Name == g.running || strings.HasPrefix(g.running, r.Name+"/")
	endedBadly := r.Outcome == testrun.Violated || r.Outcome == testrun.Unfinished
	if g.crash == "" || !wasRunning || !endedBadly {
		return
	}
	_, stacks, _ := strings.Cut(g.crash, "\ngoroutine ")
	stack, _, _ := strings.Cut(stacks, "\n\n")
	r.Message = strings.TrimSpace(r.Message + " " + firstLine(g.crash))
	switch {
	case strings.HasPrefix(g.crash, "panic: test timed out"):
		r.Outcome = testrun.Unfinished
	case g.IsCode.appearsIn(stack):
		r.Outcome = testrun.Violated
	default:
		r.Outcome = testrun.Broken
	}
}

// GoPattern returns the value of -run that takes the tests of these names.
func GoPattern(names []string) string {
	spell := strings.NewReplacer(`\*`, ".*", "/", "$/^", " ", "_")
	var patterns []string
	for _, name := range names {
		patterns = append(patterns, "^"+spell.Replace(regexp.QuoteMeta(name))+"$")
	}
	return strings.Join(patterns, "|")
}
