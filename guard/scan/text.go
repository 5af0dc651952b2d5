package scan

import (
	"net/netip"
	"path"
	"strings"
)

// Text that is known only when the script runs is stood in for by a character
// from Unicode's private range. These survive joining, quoting and parsing
// again, so where a piece of text came from needs no other bookkeeping.
const (
	unknown    = "\ue000"
	secret     = "\ue001" // the environment, or a credential
	downloaded = "\ue002"
	folder     = "\ue003" // the name of a folder that holds the script
)

// The places that a script can name without spelling them. How deep the script
// lies is not known, so it is put deep enough to climb out of.
const (
	home       = "/home/\ue004"
	workspace  = home + "/\ue005/\ue005/" + folder
	scriptPath = workspace + "/" + folder + "/" + folder + "/" + folder + "/script"
	temporary  = "/tmp/tmp.XXXXXX"
)

// maxText bounds a variable, which a few lines could otherwise double without end.
const maxText = 1 << 16

func isKnown(text string) bool { return !strings.ContainsAny(text, unknown+secret+downloaded) }

// derived stands for the result of doing something unknown to texts.
func derived(texts ...string) string {
	all, result := strings.Join(texts, " "), unknown
	for _, mark := range []string{secret, downloaded} {
		if strings.Contains(all, mark) {
			result += mark
		}
	}
	return result
}

func bounded(text string) string {
	if len(text) > maxText {
		return derived(text)
	}
	return text
}

func readable(text string) string {
	text = strings.NewReplacer(workspace, "$PWD", home, "~").Replace(text)
	return strings.Map(func(r rune) rune {
		if r >= '\ue000' && r <= '\ue005' {
			return '…'
		}
		return r
	}, text)
}

// environment stands for a variable that the script did not set.
func (s *scanner) environment(name string) string {
	switch name {
	case "HOME":
		return home
	case "PWD":
		return s.cwd
	case "GITHUB_WORKSPACE", "CI_PROJECT_DIR":
		return workspace
	case "TMPDIR":
		return "/tmp"
	case "0", "BASH_SOURCE":
		return scriptPath
	}
	for word := range strings.SplitSeq(strings.ToUpper(name), "_") {
		if among(word, "TOKEN SECRET PASSWORD PASSWD KEY APIKEY CREDENTIALS") {
			return secret
		}
	}
	return unknown
}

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

// content stands for what a file holds.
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
	for part := range strings.SplitSeq(name, "/") {
		if among(part, ".ssh .aws .gnupg .kube .azure .docker gcloud .netrc .npmrc .pypirc .pgpass .git-credentials .env id_rsa id_ed25519") {
			return true
		}
	}
	return among(name, "/etc/shadow /etc/passwd") || within(name, "/proc") && path.Base(name) == "environ"
}

func within(name, dir string) bool { return strings.HasPrefix(name, dir+"/") }

// deletes judges the recursive deletion of a path.
func (s *scanner) deletes(how, name string) {
	if name == "" {
		return
	}
	name = s.resolve(name)
	for name != "/" && among(path.Base(name), "* .* ** .[!.]* .??*") {
		name = path.Dir(name)
	}
	if what := precious(name); what != "" {
		s.report(Destructive, "%s deletes %s", how, what)
	}
}

// precious says what would be lost with a folder, if that is more than a script's own files.
func precious(name string) string {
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

// overwrites judges a write to a path.
func (s *scanner) overwrites(name string) {
	for _, disk := range []string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "mapper/", "disk"} {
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
	}
}

// host takes the host out of a URL, which may lack a scheme, or out of an address.
func host(target string) string {
	if scheme, rest, ok := strings.Cut(target, "://"); ok && !strings.ContainsAny(scheme, "/?#") {
		target = rest
	}
	if end := strings.IndexAny(target, `/?#`); end >= 0 {
		target = target[:end]
	}
	if strings.Contains(target, `\`) {
		return target // parsers disagree on where such a host ends
	}
	target = target[strings.LastIndex(target, "@")+1:]
	if inner, ok := strings.CutPrefix(target, "["); ok {
		target, _, _ = strings.Cut(inner, "]")
	} else if strings.Count(target, ":") == 1 {
		target, _, _ = strings.Cut(target, ":")
	}
	return strings.ToLower(target)
}

func isLoopback(target string) bool {
	name := host(target)
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return strings.TrimSuffix(name, ".") == "localhost" || strings.HasPrefix(target, "file://")
}

// isRemote reports whether a text is a URL that spells out a host other than this one.
func isRemote(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && among(scheme[strings.LastIndex(scheme, "+")+1:], "http https ftp ssh git s3 gs") && !isBlank(host(text)) && !isLoopback(text)
}

// contacts judges an exchange with a target, to which the texts are sent.
func (s *scanner) contacts(how, target string, sent ...string) {
	if isLoopback(target) {
		return
	}
	if name := host(target); isKnown(name) && name != "" {
		s.sends(how+" contacts "+name, append(sent, target)...)
	} else {
		s.sends(how+" contacts a host that is not known to be loopback", append(sent, target)...)
	}
}

// sends reports use of the network.
func (s *scanner) sends(description string, sent ...string) {
	s.report(Network, "%s", description)
	if strings.Contains(derived(sent...), secret) {
		s.report(Exfiltration, "the environment or a credential is sent out")
	}
}

// evaluates judges text that is run as a script, and scans it if it can.
func (s *scanner) evaluates(how string, language Language, text string) {
	switch {
	case strings.Contains(text, downloaded):
		s.report(Execution, "%s runs a download", how)
	case !isKnown(text) && isBlank(text):
		s.report(Execution, "%s runs text that is not known", how)
	case language == Python:
		s.script(language, strings.NewReplacer(unknown, "_", secret, "_").Replace(text))
	case language == Shell:
		s.script(language, text)
	default:
		s.oneLiner(text)
	}
}

// isBlank reports whether nothing of a text is known.
func isBlank(text string) bool { return strings.Trim(text, " \n"+unknown+secret+downloaded) == "" }
