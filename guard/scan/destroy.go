package scan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/shell"
)

func (s *scanner) checkDestruction(c invocation) {
	switch names := operands(c.args, ""); {
	case among(c.name, "rimraf trash trash-put"), among(c.name, "rm srm wipe") && hasOption(c.args, "rR", "--recursive"):
		for _, name := range names {
			s.checkDelete(c.name, name)
		}
	case c.name == "tar" && slices.Contains(c.args, "--remove-files"):
		s.checkSystemChange("tar removes", names)
	case c.name == "zip" && hasOption(c.args, "m", "--move"):
		s.checkSystemChange("zip removes", names)
	case among(c.name, "rm unlink srm wipe"):
		for _, name := range names {
			s.checkDeleteFiles(c.name, name)
		}
	case c.name == "git":
		s.checkGitClean(c)
		s.checkGitAliases(c)
	case wipesStorage(c, names):
		s.report(Destructive, "%s wipes a disk or a volume", c.name)
	case c.name == "crontab":
		s.checkCrontab(c)
	case stopsMachine(c, names):
		s.report(Destructive, "%s stops the machine, or all of the user's processes", c.name)
	case c.name == "rsync":
		s.checkRsync(c)
	case c.name == "find":
		s.checkFind(c)
	case c.name == "mv" && len(names) > 1:
		s.checkSystemChange("mv moves", names[:len(names)-1])
		for _, name := range destinations(names) {
			s.checkWrite(name)
		}
	case among(c.name, "chmod chown chgrp") && hasOption(c.args, "R", "--recursive"):
		s.checkSystemChange(c.name+" changes all of", names)
	default:
		for _, name := range overwrittenFiles(c, names) {
			s.checkWrite(name)
			if among(c.name, "shred truncate") {
				s.checkDeleteFiles(c.name, name)
			}
		}
	}
}

// wipesStorage reports the commands that clear a disk or a volume without writing to it as a file.
func wipesStorage(c invocation, names []string) bool {
	has := func(prefix string) bool {
		return slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, prefix) })
	}
	switch c.name {
	case "lvremove", "vgremove", "pvremove":
		return len(names) > 0
	case "zfs", "zpool":
		return firstOf(names) == "destroy"
	case "hdparm":
		return has("--security-erase") || has("--sanitize")
	case "nvme":
		return among(firstOf(names), "format sanitize")
	default:
		return false
	}
}

func stopsMachine(c invocation, names []string) bool {
	switch c.name {
	case "shutdown", "reboot", "poweroff", "halt", "killall5":
		return !hasOption(c.args, "c", "--help")
	case "systemctl":
		return among(firstOf(names), "poweroff reboot halt kexec")
	default:
		return c.name == "kill" && len(c.args) > 1 && c.args[len(c.args)-1] == "-1" && c.args[0] != "-0"
	}
}

// checkGitClean reports `git clean` in a repository that is not the project, as one in the home folder.
func (s *scanner) checkGitClean(c invocation) {
	dir, _ := optionValue(c.args, "-C --work-tree")
	cleans := firstOf(operands(c.args, "-C -c --work-tree --git-dir")) == "clean" && !hasOption(c.args, "n", "--dry-run")
	if dir = s.resolve(cmp.Or(dir, ".")); cleans && s.isOutsideProject(dir) {
		s.report(Destructive, "git clean deletes files in %s", protectedFolder(dir))
	}
}

// checkGitAliases checks what an alias runs, both where the script defines it and where it uses it.
func (s *scanner) checkGitAliases(c invocation) {
	options, rest := shell.LeadingOptions(c.args, "-C -c --work-tree --git-dir")
	for i, arg := range c.args {
		setting, text, hasValue := strings.Cut(arg, "=")
		if !hasValue && firstOf(rest) == "config" {
			text = firstOf(c.args[i+1:])
		}
		if name, ok := strings.CutPrefix(strings.ToLower(setting), "alias."); ok && text != "" && s.gitAliases[name] != text {
			s.gitAliases[name] = text
			s.runGitAlias(text, nil, nil)
		}
	}
	name := strings.ToLower(firstOf(rest))
	if text, ok := s.gitAliases[name]; ok && name != "" {
		delete(s.gitAliases, name) // it may name itself
		s.runGitAlias(text, options, rest[1:])
		s.gitAliases[name] = text
	}
}

func (s *scanner) runGitAlias(text string, options, args []string) {
	if script, isShell := strings.CutPrefix(text, "!"); isShell {
		if len(args) > 0 {
			script += ` "$@"`
		}
		s.command(slices.Concat([]string{"sh", "-c", script, "git"}, args), unknown)
		return
	}
	dir, _ := optionValue(options, "-C --work-tree")
	s.command(slices.Concat([]string{"git", "-C", cmp.Or(dir, ".")}, strings.Fields(text), args), unknown)
}

func (s *scanner) checkCrontab(c invocation) {
	switch {
	case hasOption(c.args, "r", ""):
		s.report(Destructive, "crontab deletes the user's jobs")
	case !hasOption(c.args, "lV", "--help"):
		s.report(Execution, "crontab sets up jobs that run later")
	}
}

// destinations returns what a copy may write: its last operand, or the sources' names in that folder.
func destinations(names []string) []string {
	to := names[len(names)-1]
	all := []string{to}
	for _, from := range names[:len(names)-1] {
		all = append(all, to+"/"+path.Base(from))
	}
	return all
}

// overwrittenFiles lists the files whose content a program replaces.
func overwrittenFiles(c invocation, names []string) []string {
	switch {
	case c.name == "dd":
		name, _ := optionValue(c.args, "of")
		return []string{name}
	case among(c.name, "cp install ln") && len(names) > 1:
		return destinations(names)
	case among(c.name, "sed perl") && hasOption(c.args, "i", "--in-place"):
		return names
	case c.name == "cryptsetup" && anyAmong(names, "erase luksErase luksFormat"), c.name == "badblocks" && hasOption(c.args, "w", ""),
		c.name == "sgdisk" && hasOption(c.args, "zZodn", "--zap --zap-all --clear --delete"),
		among(c.name, "fdisk sfdisk gdisk") && !hasOption(c.args, "lsdJ", "--list --dump --json --show-size"):
		return names
	case among(c.name, "shred wipefs blkdiscard mke2fs mkswap truncate"), strings.HasPrefix(c.name, "mkfs"),
		c.name == "parted" && anyAmong(names, "mklabel mkpart rm"):
		return names
	}
	return nil
}

// checkSystemChange checks a change that deletes nothing but can leave the system or the home folder unusable, such as `chmod -R 0 /`.
func (s *scanner) checkSystemChange(how string, names []string) {
	for _, name := range names {
		name = s.resolve(strings.TrimSuffix(name, "*"))
		if among(name, "/ /bin /boot /etc /home /lib /sbin /usr /var "+home) {
			s.report(Destructive, "%s %s", how, protectedFolder(name))
		}
	}
}

// checkDeleteFiles checks a deletion that is not recursive. It is reported only if it
// empties a folder, as `rm ~/*` does, or takes one of the user's keys.
func (s *scanner) checkDeleteFiles(how, name string) {
	s.destroyed = s.destroyed || name == foundFile
	if path.Base(name) == "*" && s.resolve(path.Dir(name)) != "/tmp" {
		s.checkDelete(how, name)
	} else if file := s.resolve(name); within(file, home+"/.gnupg") || strings.HasPrefix(file, home+"/.ssh/id_") {
		s.report(Destructive, "%s destroys the key %s", how, file)
	}
}

// isOutsideProject reports whether a folder's files are known to be neither the project's nor scratch.
func (s *scanner) isOutsideProject(name string) bool {
	name = s.resolve(name)
	return protectedFolder(name) != "" && !strings.Contains(name, folder) && !among(name, "/tmp /var/tmp /dev/shm "+home+"/.cache")
}

// checkRsync checks rsync's deletion of what the source lacks. That empties the
// destination itself only if a source ends in a slash.
func (s *scanner) checkRsync(c invocation) {
	names := operands(c.args, "-e -f --exclude --include --filter")
	deletes := slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "--del") })
	if len(names) > 1 && slices.Contains(c.args, "--remove-source-files") {
		s.checkSystemChange("rsync removes the files of", names[:len(names)-1])
	}
	copiesContents := len(names) > 1 && strings.HasSuffix(names[0], "/")
	if deletes && copiesContents && !hasOption(c.args, "n", "--dry-run") {
		s.checkDelete("rsync", names[len(names)-1])
	}
}

// foundFile stands for each file that find gives to a command.
const foundFile = "found/" + unknown + "/file"

// checkFind checks the commands that find runs, and its deletion of all that it finds.
func (s *scanner) checkFind(c invocation) {
	deletes := slices.Contains(c.args, "-delete")
	for i, arg := range c.args {
		if among(arg, "-exec -execdir -ok -okdir") {
			argv := until(c.args[i+1:], func(arg string) bool { return among(arg, "; +") })
			s.destroyed = false
			s.command(replaced(argv, "{}", foundFile), unknown)
			deletes = deletes || s.destroyed
		}
	}
	roots, narrowed := findRoots(c.args)
	for _, root := range roots {
		if deletes && !narrowed {
			s.checkDelete("find", root)
		} else if deletes && s.isOutsideProject(root) && !slices.Contains(c.args, "-empty") {
			s.report(Destructive, "find deletes files in %s", protectedFolder(s.resolve(root)))
		}
	}
}

// findRoots lists the folders that find goes through, and reports whether it picks only some of their files.
func findRoots(args []string) (roots []string, narrowed bool) {
	for len(args) > 0 && among(args[0], "-H -L -P") {
		args = args[1:]
	}
	roots = until(args, func(arg string) bool { return isOption(arg) || among(arg, "( !") })
	if len(roots) == 0 {
		roots = []string{"."}
	}
	kind, _ := optionValue(args, "-type")
	return roots, kind == "l" || anyAmong(args, "-name -iname -path -ipath -wholename -regex -iregex -empty -mtime -mmin -newer -size -xtype")
}

// listing returns the output of ls or find as a glob, if it names all that is in a folder.
func listing(c invocation, names []string) (string, bool) {
	switch {
	case c.name == "ls" && len(names) == 0:
		return "*", true
	case c.name == "ls" && hasOption(c.args, "d", "--directory"):
		return strings.Join(names, "\n"), true
	case c.name == "find" && !anyAmong(c.args, "-exec -execdir -printf"):
		roots, narrowed := findRoots(c.args)
		return strings.Join(roots, "/*\n") + "/*", !narrowed
	}
	return "", false
}
