package runner

import (
	"cmp"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
)

// ChangedLines returns the lines of a file under dir that were added or changed since the branch
// left a commit. isNew says that git does not track the file, so that all of it is new.
func ChangedLines(dir, commit, name string) (lines map[int]bool, isNew bool, err error) {
	if git(dir, "--literal-pathspecs", "ls-files", "--", name) == "" {
		return nil, true, nil
	}
	diff, err := tryGit(dir, "--literal-pathspecs", "diff", "--unified=0", "--inter-hunk-context=0", "--text",
		"--no-color", "--no-ext-diff", "--no-textconv", "--merge-base", commit, "--", name)
	lines = map[int]bool{}
	for _, hunk := range regexp.MustCompile(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`).FindAllStringSubmatch(diff, -1) {
		first, _ := strconv.Atoi(hunk[1]) // both are digits
		count, _ := strconv.Atoi(cmp.Or(hunk[2], "1"))
		for i := range count {
			lines[first+i] = true
		}
	}
	return lines, false, inGitsWords(err)
}

// Ignored reports whether git's rules ignore a file under dir, be it tracked or not.
func Ignored(dir, name string) (bool, error) {
	_, err := tryGit(dir, "check-ignore", "--quiet", "--no-index", "--", "./"+name)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.ExitCode() == 1 {
		return false, nil
	}
	return err == nil, inGitsWords(err)
}
