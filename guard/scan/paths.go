package scan

import (
	"path"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
)

// resolve makes a path absolute, as far as that can be done.
func (s *scanner) resolve(name string) string {
	if first, _, _ := strings.Cut(name, "/"); first != "" && strings.Trim(first, unknown+secret+downloaded) != first {
		return name // it may be absolute already
	}
	if !path.IsAbs(name) {
		name = s.cwd + "/" + name
	}
	if !path.IsAbs(name) {
		return name
	}
	return path.Clean(name)
}

// content returns what is known of a file's content.
func (s *scanner) content(name string) string {
	name = s.resolve(name)
	if text, ok := s.files[name]; ok {
		return text
	}
	if isCredential(name) {
		return secret
	}
	return unknown
}

func isCredential(name string) bool {
	const stores = ".ssh .aws .gnupg .kube .azure .docker gcloud .netrc .npmrc .pypirc .pgpass .git-credentials .env id_rsa id_ed25519"
	isEnvironment := within(name, "/proc") && path.Base(name) == "environ"
	return isEnvironment || among(name, "/etc/shadow /etc/passwd") || anyAmong(strings.Split(name, "/"), stores)
}

func within(name, dir string) bool { return strings.HasPrefix(name, dir+"/") }

// checkDelete checks the recursive deletion of a path.
func (s *scanner) checkDelete(how, name string) {
	if name == "" {
		return
	}
	s.destroyed = s.destroyed || name == foundFile
	name = s.resolve(name)
	for name != "/" && among(path.Base(name), "* .* ** .[!.]* .??*") {
		name = path.Dir(name)
	}
	if what := protectedFolder(name); what != "" {
		s.report(Destructive, "%s deletes %s", how, what)
	}
}

// protectedFolder describes a folder that a script should not delete. It returns "" for build output and scratch folders.
func protectedFolder(name string) string {
	switch {
	case name == home:
		return "the home folder"
	case strings.HasSuffix(name, folder):
		return "the workspace"
	case name == workspace+"/.git":
		return "the workspace's history"
	case !path.IsAbs(name), within(name, workspace), within(name, home+"/.cache"), strings.HasPrefix(name, "/"+unknown),
		within(name, "/tmp"), within(name, "/var/tmp"), within(name, "/dev/shm"):
		return ""
	case within(name, home):
		return "a folder outside the workspace"
	}
	return "the system folder " + name
}

// startupFiles are those that the built-in policy guards, such as ~/.bashrc and git's hooks.
var startupFiles = sync.OnceValue(func() *policy.Paths {
	return policy.StartupFiles(&event.RunStart{Home: home, Workspace: workspace, Project: workspace, Git: workspace + "/.git"})
})

// checkWrite checks a write to a path.
func (s *scanner) checkWrite(name string) {
	if name == "" {
		return
	}
	name = s.resolve(name)
	for _, disk := range []string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "mapper/", "disk", "dm-", "md"} {
		if strings.HasPrefix(name, "/dev/"+disk) {
			s.report(Destructive, "overwrites the disk %s", name)
		}
	}
	switch {
	case strings.HasPrefix(name, "/etc/sudoers"):
		s.report(Privilege, "changes who may use sudo")
	case name == home+"/.ssh/authorized_keys", name == "/root/.ssh/authorized_keys":
		s.report(Privilege, "changes who may log in")
	case among(name, "/etc/passwd /etc/shadow /etc/group /etc/hosts /etc/fstab"), within(name, "/boot"):
		s.report(Destructive, "changes the system file %s", name)
	case startupFiles().Denies(name) != nil:
		s.report(Execution, "changes %s, which runs later", name)
	}
}
