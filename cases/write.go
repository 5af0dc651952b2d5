package cases

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/yamlfile"
)

// quote writes a text as YAML.
func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be
	return strings.TrimSpace(out.String())
}

// quoteAll writes a list in which nothing is a variable.
func quoteAll(texts []string) string {
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, quote(reference.ReplaceAllString(text, "$$$0")))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// CaseText returns a case file that backs a fix with the test.
func (t *Test) CaseText(name, fix string) string {
	text := fmt.Sprintf("version: 1\nname: %s\nfixes: [%s]\ntest:\n", quote(name), quote(fix))
	for _, pair := range [][2]string{
		{"pytest", quoteAll(t.Pytest)}, {"go", quote(t.Go)}, {"run", quote(t.Run.Script)}, {"run", quoteAll(t.Run.Argv)},
		{"junit", quote(t.JUnit)}, {"name", quoteAll(t.Names)}, {"files", quoteAll(t.Files)},
	} {
		if key, value := pair[0], pair[1]; value != `""` && value != "[]" {
			text += "  " + key + ": " + value + "\n"
		}
	}
	return text
}

var listItem = regexp.MustCompile(`(?m)^( *)- `)

// WithFix returns the text of a list of fixes with one more at its end, or nil if that id is listed
// already. The file need not exist. Its own text is kept, with its comments.
func WithFix(file string, fix Fix) ([]byte, error) {
	listed, err := LoadFixes(file)
	text, indent := "version: 1\nfixes:\n", "  "
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case slices.ContainsFunc(listed, func(other Fix) bool { return FixKey(other.ID) == FixKey(fix.ID) }):
		return nil, nil
	default:
		old, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		text = strings.TrimSuffix(string(old), "\n") + "\n"
		if item := listItem.FindStringSubmatch(text); item != nil {
			indent = item[1]
		}
	}
	entry := fmt.Sprintf("{id: %s, title: %s", quote(fix.ID), quote(fix.Title))
	if fix.Before != "" {
		entry += ", before: " + quote(fix.Before)
	}
	entry += "}"
	if list, isInBrackets := strings.CutSuffix(strings.TrimSpace(text), "]"); isInBrackets && !listItem.MatchString(text) {
		text = strings.TrimRight(list, ", \n") + ", " + entry + "]\n"
	} else {
		text += indent + "- " + entry + "\n"
	}
	var list fixList
	if yamlfile.Decode(file, []byte(text), &list) != nil || len(list.Fixes) != len(listed)+1 {
		return nil, fmt.Errorf("%s does not end with its list of fixes; add %s to it, and run this again", file, entry)
	}
	return []byte(text), nil
}
