package suite

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/producers/caserun"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/outfile"
)

// A NewFix is what the user says of a fix that is to be listed. Its commit supplies the rest.
type NewFix struct {
	Revision, ID, Title string
	// Folder takes the cases, and List is the file of fixes. By default both are the project's.
	Folder, List string
	// Runner holds Run and JUnit, for tests whose runner acrec does not know.
	Runner cases.Test
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)

// Add writes a case for the tests that the commit added or changed, and lists the fix
// with the commit's parent as its before. It returns the case files.
func (n NewFix) Add(site *recorder.Site) (files []string, err error) {
	commit, err := caserun.ReadCommit(site.Project, n.Revision)
	if err != nil {
		return nil, err
	}
	tests, err := commit.Tests(n.Runner)
	if err != nil {
		return nil, err
	}
	fix := cases.Fix{ID: cmp.Or(strings.TrimSpace(n.ID), commit.ID[:12]), Title: cmp.Or(n.Title, commit.Subject), Before: commit.Parent}
	list, folder := cmp.Or(n.List, site.Find(cases.FixesFile)), cmp.Or(n.Folder, filepath.Join(site.Project, "cases"))
	listText, err := cases.WithFix(list, fix)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	for i, test := range tests {
		name := "fix-" + strings.Trim(notInName.ReplaceAllString(strings.ToLower(fix.ID), "-"), "-")
		if len(tests) > 1 {
			name += fmt.Sprint("-", i+1)
		}
		file := filepath.Join(folder, name+".case.yaml")
		if err := outfile.Create(file, []byte(test.CaseText(name, fix.ID))); err != nil {
			return files, fmt.Errorf("%w; give the fix another --id, or delete that file", err)
		}
		files = append(files, file)
	}
	if listText == nil {
		return files, nil
	}
	return files, outfile.Replace(list, listText)
}
