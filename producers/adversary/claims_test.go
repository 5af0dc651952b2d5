package adversary

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEverySpellingOfTheClaimsIsTheSame(t *testing.T) {
	want := []Claim{{"C1", "it adds"}, {"C2", "[] gives: 0 # always"}}
	for _, c := range [][2]string{
		{"c.json", `["it adds", "[] gives: 0 # always"]`},
		{"c", "\ufeff[\r\n" + `{"id": "C1", "text": "it adds"}, {"text": "[] gives: 0 # always"}]`},
		{"c.JSON", `{"claims": ["it adds", "[] gives: 0 # always"]}`},
		{"c.yaml", "- it adds\n- '[] gives: 0 # always'\n"},
		{"c.txt", "# mine\n- id: C1\n  text: it adds\n- {id: C2, text: '[] gives: 0 # always'}\n"},
		{"c.txt", "it adds\r\n\r\n[] gives: 0 # always"},
		{"c.md", "# Claims\n1. it adds\n* C2: [] gives: 0 # always\n"},
	} {
		got, err := ParseClaims(c[0], []byte(c[1]))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %v\n%s", c, err, diff)
		}
	}
}

func TestBadClaimsAreRefusedWithTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"c.txt", "# none\n", "no claims"},
		{"c.txt", "[]", "no claims"},
		{"c.txt", "C2: a\nb\n", "c.txt:2: two claims have the id C2"},
		{"c.txt", "caf\xe9", "UTF-8"},
		{"c.txt", strings.Repeat("a\n", 1<<20), "larger than"},
		{"c.json", `["a", `, "c.json:"},
		{"c.json", `["a", " "]`, "needs a text"},
		{"c.yaml", "a", "expected a list"},
		{"c.yaml", "- gives: 0", "in quotes"},
		{"c.yaml", "- {id: a b, text: c}", "not one word"},
	} {
		if _, err := ParseClaims(c[0], []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.30q: got %v, want %q", c[1], err, c[2])
		}
	}
}
