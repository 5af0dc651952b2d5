package index

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func anyKey(string) bool { return true }

func having(term string) []Clause {
	return []Clause{{Kinds: term[:1], Match: func(other string) bool { return other == term }}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled returns the folder of an index with the runs a and b, and its one part.
func filled(t *testing.T) (dir, part string) {
	dir = filepath.Join(t.TempDir(), "index")
	x := Open[string](dir, "1", true)
	defer x.Close()
	must(t, x.Add("a", "of a", []string{"r/a", "r/both"}))
	must(t, x.Add("b", "of b", []string{"r/b", "r/both"}))
	must(t, x.Commit(anyKey))
	return dir, x.parts[0].path
}

func TestItRulesOutExactlyTheRunsThatLackATerm(t *testing.T) {
	dir, random := filepath.Join(t.TempDir(), "index"), rand.New(rand.NewPCG(1, 2))
	term := func() string { // long enough to fill several blocks
		return fmt.Sprint([]string{"r", "w"}[random.IntN(2)], random.IntN(300), strings.Repeat("\xff\x00", 400))
	}
	runs := map[string]map[string]bool{}
	for round := range 40 {
		x := Open[int](dir, "1", true)
		for n := range random.IntN(6) {
			key, terms := fmt.Sprint(round, "-", n), map[string]bool{}
			for range random.IntN(200) {
				terms[term()] = true
			}
			runs[key] = terms
			must(t, x.Add(key, len(terms), slices.Collect(maps.Keys(terms))))
		}
		delete(runs, fmt.Sprint(random.IntN(round+1), "-0"))
		must(t, x.Commit(func(key string) bool { return runs[key] != nil }))
		first, second := term(), term()
		ruledOut := x.RuleOut(slices.Concat(having(first), having(second)))
		for key, terms := range runs {
			if hasBoth := terms[first] && terms[second]; hasBoth == (ruledOut[key] != nil) || *x.Get(key) != len(terms) {
				t.Fatalf("round %d: run %s is wrong", round, key)
			}
		}
		if x.Len() != len(runs) || len(x.parts) > 5 {
			t.Fatalf("round %d: %d runs in %d parts, want %d in a few", round, x.Len(), len(x.parts), len(runs))
		}
		x.Close()
	}
}

func TestADamagedPartIsDropped(t *testing.T) {
	dir, part := filled(t)
	whole, err := os.ReadFile(part)
	must(t, err)
	for offset := 0; offset < len(whole); offset += 211 {
		flipped := slices.Clone(whole)
		flipped[offset] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:offset]} {
			must(t, os.WriteFile(part, damaged, 0o600))
			x := Open[string](dir, "1", true)
			if left, _ := os.ReadDir(dir); x.Len() != 0 || len(left) != 0 {
				t.Fatalf("damage at byte %d went unseen", offset)
			}
			x.Close()
		}
	}
}

func TestAPartThatIsCutShortWhileOpenRulesNothingOut(t *testing.T) {
	dir, part := filled(t)
	x := Open[string](dir, "1", false)
	defer x.Close()
	must(t, os.Truncate(part, 0))
	if got := x.RuleOut(having("r/a")); len(got) != 0 {
		t.Errorf("ruled out %v", got)
	}
}

func TestAnotherVersionIsReplaced(t *testing.T) {
	dir, part := filled(t)
	x := Open[string](dir, "2", true)
	defer x.Close()
	if _, err := os.Stat(part); x.Len() != 0 || err == nil {
		t.Error("the old part is still there")
	}
}

func TestASecondWriterReadsWithoutWaiting(t *testing.T) {
	dir, _ := filled(t)
	first, second := Open[string](dir, "1", true), Open[string](dir, "1", true)
	defer first.Close()
	defer second.Close()
	if !first.Writable() || second.Writable() {
		t.Fatal("only the first may write")
	}
	first.Reset()
	if got := second.RuleOut(having("r/a")); len(got) != 1 || *got["b"] != "of b" {
		t.Errorf("ruled out %v, want b", got)
	}
}

func TestTheTermsOfARunThatHasGoneAreNotKept(t *testing.T) {
	dir, _ := filled(t)
	x := Open[string](dir, "1", true)
	defer x.Close()
	must(t, x.Commit(func(key string) bool { return key == "a" }))
	var terms []string
	x.RuleOut([]Clause{{Kinds: "r", Match: func(term string) bool { terms = append(terms, term); return true }}})
	if !slices.Equal(terms, []string{"r/a", "r/both"}) {
		t.Errorf("it holds %q", terms)
	}
}
