package scan

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/expand"
)

// The rest of a shell's state is kept among its variables, under names that no script
// can use. So it ends with a subshell, and may have several values after a branch.
const (
	folderKey = "working folder"
	paramsKey = "positional parameters"
	// These two are followed by a variable's name.
	referenceKey = "reference "
	readonlyKey  = "readonly "
)

// workingFolders returns each folder that the shell may be in.
func (sh *shellWalker) workingFolders() []expand.Variable {
	if folders := sh.vars[folderKey]; len(folders) > 0 {
		return folders
	}
	return []expand.Variable{scalar(sh.cwd)}
}

// inEachFolder ends in the first of them.
func (sh *shellWalker) inEachFolder(walk func()) {
	for _, folder := range slices.Backward(sh.workingFolders()) {
		sh.cwd = folder.Str
		walk()
	}
}

func (sh *shellWalker) changeFolder(to string) {
	var reached []expand.Variable
	if to == "-" {
		reached = sh.vars["OLDPWD"]
		to = unknown
	}
	if len(reached) == 0 {
		sh.inEachFolder(func() { reached = slices.Insert(reached, 0, scalar(sh.resolve(to))) })
	}
	sh.set("OLDPWD", sh.workingFolders()...)
	sh.set(folderKey, reached...)
}

// setParams takes nil for parameters that are not known.
func (sh *shellWalker) setParams(params []string) {
	if params == nil {
		sh.set(paramsKey, scalar(unknown))
	} else {
		sh.set(paramsKey, array(params))
	}
}

func (sh *shellWalker) shift(args []string) {
	var shifted []expand.Variable
	for _, params := range sh.vars[paramsKey] {
		if sh.branches > 0 || len(args) > 0 || len(params.List) == 0 {
			shifted = append(shifted, scalar(unknown))
		} else {
			shifted = append(shifted, array(params.List[1:]))
		}
	}
	sh.set(paramsKey, shifted...)
}

// keyOf returns the name under which a parameter's values are kept.
func (sh *shellWalker) keyOf(name string) string {
	switch position, _ := strconv.Atoi(name); {
	case position > 0, name == "@", name == "*":
		return paramsKey
	case name == "PWD" && len(sh.vars[name]) == 0 && len(sh.vars[folderKey]) > 0:
		return folderKey
	}
	return sh.referent(name)
}

// referent follows the references that `declare -n` has made.
func (sh *shellWalker) referent(name string) string {
	for range maxDepth {
		targets := sh.vars[referenceKey+name]
		if len(targets) == 0 {
			break
		}
		name = targets[0].Str
	}
	return name
}

// store is set, for an assignment that the script makes. A variable that may be read-only may keep its value.
func (sh *shellWalker) store(name string, values ...expand.Variable) {
	if name = sh.referent(name); len(sh.vars[readonlyKey+name]) > 0 {
		values = slices.Concat(values, sh.valuesOf(name))
	}
	sh.set(name, values...)
}

// unset returns the values of a variable that has none. Without HOME, ~ is still the account's home folder.
func unset(name string) []expand.Variable {
	if name == "HOME" {
		return []expand.Variable{{}, scalar(home)}
	}
	return []expand.Variable{{}}
}
