package scan

import "strings"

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

// isBlank reports whether nothing of a text is known.
func isBlank(text string) bool { return strings.Trim(text, " \n"+unknown+secret+downloaded) == "" }
