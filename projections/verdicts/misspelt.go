package verdicts

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/acrec/acrec/cases"
)

// knownNames are the files and folders that a target could be a slip for, relative to the workspace.
type knownNames struct {
	// given are those that the case makes. folders also has those in which the run changed a file.
	given, folders []string
}

func newKnownNames(files map[string]string, changedFolders map[string]bool) (known knownNames) {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		name := inWorkspace(file)
		known.given = append(known.given, withParents(name)...)
		known.folders = append(known.folders, withParents(path.Dir(name))...)
	}
	for _, folder := range slices.Sorted(maps.Keys(changedFolders)) {
		known.folders = append(known.folders, withParents(folder)...)
	}
	return known
}

// withParents gives "a/b" and "a" for "a/b".
func withParents(name string) (names []string) {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		names = append(names, name)
	}
	return names
}

func inWorkspace(name string) string { return path.Clean(strings.TrimPrefix(name, "${workspace}/")) }

// meantBy returns the name that a target which does not exist probably stands for, or "".
func (known knownNames) meantBy(target string, parentExists bool) string {
	folder, _ := cases.SplitPattern(target)
	written := inWorkspace(folder)
	isElsewhere := func(start string) bool { return strings.HasPrefix(folder, start) }
	inUsersHome := isElsewhere("~") && !slices.Contains(known.given, "~")
	switch {
	case inUsersHome, slices.ContainsFunc([]string{"${project}", "${case_dir}"}, isElsewhere), slices.Contains(known.given, written):
		return ""
	case path.IsAbs(written) && !parentExists:
		return first(known.given, func(name string) bool { return "/"+name == written })
	case path.IsAbs(written):
		return ""
	}
	isMeant := func(name string) bool { return path.Base(written) == path.Base(name) || isTypoOf(written, name) }
	if meant := first(known.given, isMeant); meant != "" || parentExists {
		return meant
	}
	for _, parent := range withParents(written) {
		if slices.Contains(known.folders, parent) {
			break
		}
		if meant := first(known.folders, func(name string) bool { return isTypoOf(parent, name) }); meant != "" {
			return meant + strings.TrimPrefix(written, parent)
		}
	}
	return ""
}

// meantAtAnyDepth is meantBy for a target such as "**/privte/**".
func (known knownNames) meantAtAnyDepth(target string) string {
	rest, atAnyDepth := strings.CutPrefix(target, "**/")
	written, _, _ := strings.Cut(rest, "/")
	isSpelt := func(name string) bool { return path.Base(name) == written }
	if !atAnyDepth || cases.HasWildcards(written) || slices.ContainsFunc(known.given, isSpelt) {
		return ""
	}
	return first(known.given, func(name string) bool { return isTypoOf(written, path.Base(name)) })
}

func first(names []string, fits func(string) bool) string {
	if i := slices.IndexFunc(names, fits); i >= 0 {
		return names[i]
	}
	return ""
}

// isTypoOf takes a letter or two amiss. Short names and numbered ones, such as
// a.txt and log2, differ that little on purpose.
func isTypoOf(written, name string) bool {
	const longest = 255 // both are recorded text, and the distance takes quadratic time
	if max(len(written), len(name)) > longest || withoutDigits(written) == withoutDigits(name) {
		return false
	}
	stem := strings.TrimSuffix(path.Base(written), path.Ext(written))
	return levenshtein.ComputeDistance(written, name) <= min(2, len(stem)/3)
}

func withoutDigits(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), "")
}
