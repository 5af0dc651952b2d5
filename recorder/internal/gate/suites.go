package gate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/producers/adversary"
)

const (
	pythonTests = "test_acrec_adversarial.py"
	goTests     = "acrec_adversarial_test.go"
)

// A suite is one file of tests: one that was supplied, or one that the model is asked for.
type suite struct {
	adversary.Suite
	// name is where the user finds the file.
	name   string
	prompt adversary.Prompt
}

// planSuites asks for a suite for each Go package, and one for all the Python. A file
// in another language goes with the Python, or where there is none with the first package.
func (in *inputs) planSuites(limit int) {
	others := pythonTests
	if first := in.subjectIn(scan.Go, nil); first != "" && in.subjectIn(scan.Python, nil) == "" {
		others = path.Join(path.Dir(first), goTests)
	}
	for _, subject := range in.subjects {
		place := others
		if subject.Language() == scan.Go {
			place = path.Join(path.Dir(subject.Path), goTests)
		}
		i := slices.IndexFunc(in.suites, func(s *suite) bool { return s.File.Path == place })
		if i < 0 {
			i = len(in.suites)
			s := in.addSuite(adversary.File{Path: place})
			s.Limit, s.prompt = limit, adversary.Prompt{Language: s.Language, Claims: in.claims, TestFile: place, MaxTests: limit}
		}
		in.suites[i].prompt.Files = append(in.suites[i].prompt.Files, subject)
	}
	for _, s := range in.suites {
		s.prompt.IsPart = len(in.suites) > 1
	}
}

func (in *inputs) addSuite(file adversary.File) *suite {
	s := &suite{Suite: adversary.Suite{Language: scan.Detect(file.Path, nil), File: file, Subjects: in.subjects}}
	in.suites = append(in.suites, s)
	return s
}

// loadTests leaves tests where they are if it can, since they may look for files beside them.
func (in *inputs) loadTests(o Options, name string) error {
	language := scan.Detect(name, nil)
	if language != scan.Python && language != scan.Go {
		return fmt.Errorf("--tests %s is neither a .py nor a .go file", name)
	}
	source, err := scan.ReadFile(o.path(name))
	if err != nil {
		return err
	}
	file := adversary.File{Path: in.relative(o.path(name)), Source: source}
	switch {
	case slices.Contains(in.paths(), file.Path):
		return fmt.Errorf("%s is given both as the tests and as an implementation file", name)
	case language == scan.Go:
		file.Path = in.placeGoTests(file)
	case path.Ext(file.Path) != ".py":
		file.Path = pythonTests
	}
	in.addSuite(file).name = name
	return nil
}

// placeGoTests moves tests that stand beside no implementation file to the package that they name.
func (in *inputs) placeGoTests(tests adversary.File) string {
	beside := in.subjectIn(scan.Go, func(f adversary.File) bool {
		return path.Dir(f.Path) == path.Dir(tests.Path) && f.GoPackage() == tests.GoPackage()
	})
	named := in.subjectIn(scan.Go, func(f adversary.File) bool { return f.GoPackage() == tests.GoPackage() })
	hasNoOtherHome := beside != "" || named == ""
	if strings.HasSuffix(tests.Path, "_test.go") && hasNoOtherHome {
		return tests.Path
	}
	return path.Join(path.Dir(cmp.Or(beside, named, in.subjectIn(scan.Go, nil))), goTests)
}

// subjectIn returns the first implementation file in a language that fits, or "". With nil, any fits.
func (in *inputs) subjectIn(language scan.Language, fits func(adversary.File) bool) string {
	for _, subject := range in.subjects {
		if subject.Language() == language && (fits == nil || fits(subject)) {
			return subject.Path
		}
	}
	return ""
}
