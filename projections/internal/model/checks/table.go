package checks

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/guard/yamlfile"
)

//go:embed commands.yaml
var source []byte

// A table is commands.yaml, which explains its fields.
type table struct {
	Kinds          map[string]*kindTable `yaml:"kinds"`
	Words          string                `yaml:"words"`
	ToolWords      string                `yaml:"tool_words"`
	OnlyAsks       []string              `yaml:"only_asks"`
	RanNothing     map[string][]int      `yaml:"ran_nothing"`
	ExpectFailures patterns              `yaml:"expect_failures"`
	Restores       patterns              `yaml:"restores"`
	KeepsCode      patterns              `yaml:"keeps_code"`
	StopReading    patterns              `yaml:"stop_reading"`
	Inert          patterns              `yaml:"inert"`
	Interpreters   patterns              `yaml:"interpreters"`
	InlineTests    string                `yaml:"inline_tests"`

	inlineTests, toolWords *regexp.Regexp
}

type kindTable struct {
	Runners  patterns `yaml:"runners"`
	Wrappers patterns `yaml:"wrappers"`
	Steps    patterns `yaml:"steps"`
	Hints    patterns `yaml:"hints"`
	Words    string   `yaml:"words"`

	words *regexp.Regexp
}

var known = sync.OnceValue(func() *table {
	t := new(table)
	if err := yamlfile.Decode("commands.yaml", source, t); err != nil {
		panic(err) // it is embedded
	}
	t.inlineTests = regexp.MustCompile(t.InlineTests)
	for _, k := range t.Kinds {
		k.words = anyWord(k.Words + " " + t.Words)
	}
	t.toolWords = anyWord(t.ToolWords)
	return t
})

func anyWord(list string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[^a-z])(?:` + strings.Join(strings.Fields(list), "|") + `)(?:$|[^a-z])`)
}

// patterns are those of one list, each as its words.
type patterns [][]string

// UnmarshalNode splits each pattern into its words.
func (ps *patterns) UnmarshalNode(n *yamlfile.Node) error {
	var written []string
	err := n.Decode(&written)
	for _, text := range written {
		*ps = append(*ps, strings.Fields(text))
	}
	return err
}

func (ps patterns) match(c command) bool {
	return slices.ContainsFunc(ps, func(words []string) bool { return c.isNamed(words[0]) && matchOperands(words[1:], c.args) })
}

// isNamed lets "jest" match jest.js, and "pytest" Debian's pytest-3.
func (c command) isNamed(glob string) bool {
	if strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, c.folder+"/"+c.name)
	}
	first := glob[:1]
	isLetter := "a" <= first && first <= "z"
	if isLetter && !strings.HasPrefix(c.name, first) && !strings.HasPrefix(c.tool, first) {
		return false // as nearly all are, without the matcher's cost
	}
	return doublestar.MatchUnvalidated(glob, c.name) || c.tool != c.name && doublestar.MatchUnvalidated(glob, c.tool)
}

// matchOperands cannot know which options take a value, so the word after one is
// an operand if it matches, and is passed over if it does not.
func matchOperands(words, args []string) bool {
	afterOption := false
	for _, arg := range args {
		if len(words) == 0 {
			break
		}
		isOption := strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+")
		switch {
		case words[0] == "..." && matchArgument(words[1], arg):
			words = words[2:]
		case words[0] == "...":
		case words[0] != "$" && matchArgument(words[0], arg):
			words = words[1:]
		case !isOption && !afterOption && !strings.Contains(arg, "="):
			return false
		case words[0] == "$" && !isOption && !afterValueOption(arg, args):
			return false
		}
		afterOption = isOption && !strings.Contains(arg, "=")
	}
	return len(words) == 0 || words[0] == "$"
}

// afterValueOption tells `make -j 4` and `make -C src` from `make -s clean`.
func afterValueOption(arg string, args []string) bool {
	i := slices.Index(args, arg)
	return strings.Contains(arg, "=") || i > 0 && slices.Contains([]string{"-j", "-C", "-f", "--config"}, args[i-1])
}

// matchArgument lets * match a slash too.
func matchArgument(glob, arg string) bool {
	return doublestar.MatchUnvalidated(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(arg, "/", "\x00"))
}

func (t *table) onlyAsks(c command) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && (slices.Contains(t.OnlyAsks, arg) || slices.Contains(t.OnlyAsks, c.tool+" "+arg))
	})
}
