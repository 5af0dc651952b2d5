package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
)

// checkCommand validates an entry of `command`, such as "gh auth token".
func checkCommand(entry string) error {
	if isSet(entry) {
		return errors.New("a command starts with a program; roles and sets go under by or under")
	}
	for word := range strings.FieldsSeq(entry) {
		if strings.HasSuffix(word, ",") {
			return errors.New(`this looks like several commands; write a list, as in ["git push", "npm publish"]`)
		}
		if _, err := pattern.Expand(word); err != nil {
			return err
		}
	}
	return pattern.CheckProgram(strings.Fields(entry)[0])
}

// bindCommands returns nil for a list that is not given.
func (b *Bound) bindCommands(entries []string, grants bool) whoTest {
	if len(entries) == 0 {
		return nil
	}
	var tests []whoTest
	for _, entry := range entries {
		words := strings.Fields(entry)
		isProgram := b.bindProcesses(words[:1], grants)
		var wanted [][]string
		for _, word := range words[1:] {
			alternatives, _ := pattern.Expand(strings.ToLower(word)) // Parse has checked it
			wanted = append(wanted, alternatives)
		}
		grantsToGit := grants && words[0] == "git"
		// `git clone` must grant nothing to `git config alias.x clone`.
		isSubcommand := grantsToGit && len(wanted) > 0 && !strings.HasPrefix(wanted[0][0], "-")
		tests = append(tests, func(who *Who) bool {
			if !isProgram(who) || isSubcommand && !hasInOrder(throughSubcommand(who.operands()), wanted[:1]) {
				return false
			}
			return hasInOrder(who.operands(), wanted)
		})
	}
	return func(who *Who) bool {
		return slices.ContainsFunc(tests, func(test whoTest) bool { return test(who) })
	}
}

// hasInOrder reports whether each wanted word, in one of its alternatives, matches an argument after the one before it.
func hasInOrder(args []string, wanted [][]string) bool {
	for _, arg := range args {
		matches := func(word string) bool { return pattern.Text(word, strings.ToLower(arg)) }
		if len(wanted) > 0 && slices.ContainsFunc(wanted[0], matches) {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

// throughSubcommand returns the arguments up to the first that is neither an option nor perhaps an option's value.
func throughSubcommand(args []string) []string {
	for i, arg := range args {
		followsOption := i > 0 && strings.HasPrefix(args[i-1], "-")
		if !strings.HasPrefix(arg, "-") && !followsOption {
			return args[:i+1]
		}
	}
	return args
}

func (w *Who) operands() []string { return w.Args[min(1, len(w.Args)):] }
