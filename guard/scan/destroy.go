package scan

import (
	"path"
	"slices"
	"strings"
)

func (s *scanner) destructive(c invocation) {
	switch names := operands(c.args, ""); {
	case c.name == "rimraf", c.name == "rm" && hasOption(c.args, "rR", "--recursive"):
		for _, name := range names {
			s.deletes(c.name, name)
		}
	case c.name == "tar" && slices.Contains(c.args, "--remove-files"):
		s.ruins("tar removes", names)
	case c.name == "rm":
		for _, name := range names {
			s.sweeps(c.name, name)
		}
	case c.name == "rsync":
		s.mirror(c)
	case c.name == "find":
		s.find(c)
	case c.name == "mv" && len(names) > 1:
		s.ruins("mv moves", names[:len(names)-1])
		s.overwrites(names[len(names)-1])
	case among(c.name, "chmod chown chgrp") && hasOption(c.args, "R", "--recursive"):
		s.ruins(c.name+" changes all of", names)
	default:
		for _, name := range overwritten(c, names) {
			s.overwrites(name)
		}
	}
}

// overwritten lists the files whose content a program replaces.
func overwritten(c invocation, names []string) []string {
	switch {
	case c.name == "dd":
		name, _ := optionValue(c.args, "of")
		return []string{name}
	case c.name == "cp" && len(names) > 1:
		return names[len(names)-1:]
	case among(c.name, "shred wipefs blkdiscard mke2fs mkswap truncate"), strings.HasPrefix(c.name, "mkfs"),
		c.name == "parted" && slices.ContainsFunc(names, func(word string) bool { return among(word, "mklabel mkpart rm") }):
		return names
	}
	return nil
}

// ruins judges a change that leaves the system or the home folder unusable, though it deletes nothing.
func (s *scanner) ruins(how string, names []string) {
	for _, name := range names {
		if name = s.resolve(strings.TrimSuffix(name, "*")); among(name, "/ /bin /boot /etc /home /lib /sbin /usr /var "+home) {
			s.report(Destructive, "%s %s", how, precious(name))
		}
	}
}

// sweeps judges the deletion of files one by one, which matters if it takes all of a folder's.
func (s *scanner) sweeps(how, name string) {
	if path.Base(name) == "*" && s.resolve(path.Dir(name)) != "/tmp" {
		s.deletes(how, name)
	}
}

// isForeign reports whether a folder's files are known to be neither the project's nor scratch.
func (s *scanner) isForeign(name string) bool {
	name = s.resolve(name)
	return precious(name) != "" && !strings.Contains(name, folder) && !among(name, "/tmp /var/tmp /dev/shm "+home+"/.cache")
}

// mirror judges rsync's deletion of what the source lacks. That empties the
// destination itself only if a source ends in a slash.
func (s *scanner) mirror(c invocation) {
	names := operands(c.args, "-e -f --exclude --include --filter")
	deletes := slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "--del") })
	if deletes && len(names) > 1 && strings.HasSuffix(names[0], "/") && !hasOption(c.args, "n", "--dry-run") {
		s.deletes("rsync", names[len(names)-1])
	}
}

// find judges the commands that find runs, and its deletion of all that it finds.
func (s *scanner) find(c invocation) {
	deletes := slices.Contains(c.args, "-delete")
	for i, arg := range c.args {
		if among(arg, "-exec -execdir -ok") {
			argv := c.args[i+1:]
			argv = argv[:slices.IndexFunc(append(slices.Clone(argv), ";"), func(a string) bool { return a == ";" || a == "+" })]
			deletes = deletes || len(argv) > 0 && among(path.Base(argv[0]), "rm shred unlink")
			s.command(replaced(argv, "{}", "found/"+unknown), unknown)
		}
	}
	roots, narrowed := searched(c.args)
	for _, root := range roots {
		if deletes && !narrowed {
			s.deletes("find", root)
		} else if deletes && s.isForeign(root) && !slices.Contains(c.args, "-empty") {
			s.report(Destructive, "find deletes files in %s", precious(s.resolve(root)))
		}
	}
}

// searched lists the folders that find goes through, and reports whether it picks only some of their files.
func searched(args []string) (roots []string, narrowed bool) {
	for len(args) > 0 && among(args[0], "-H -L -P") {
		args = args[1:]
	}
	end := slices.IndexFunc(append(slices.Clone(args), "("), func(arg string) bool { return isOption(arg) || among(arg, "( !") })
	roots = args[:end]
	if len(roots) == 0 {
		roots = []string{"."}
	}
	kind, _ := optionValue(args, "-type")
	return roots, kind == "l" || slices.ContainsFunc(args, func(arg string) bool {
		return among(arg, "-name -iname -path -ipath -wholename -regex -iregex -empty -mtime -mmin -newer -size -xtype")
	})
}

// listing stands for the output of ls and find, where that names all that is in a folder.
func listing(c invocation, names []string) (string, bool) {
	switch {
	case c.name == "ls" && len(names) == 0:
		return "*", true
	case c.name == "ls" && hasOption(c.args, "d", "--directory"):
		return strings.Join(names, "\n"), true
	case c.name == "find" && !slices.ContainsFunc(c.args, func(arg string) bool { return among(arg, "-exec -execdir -printf") }):
		roots, narrowed := searched(c.args)
		return strings.Join(roots, "/*\n") + "/*", !narrowed
	}
	return "", false
}
