package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// stdinReaders are the commands that read a secret from their standard input. Each is
// a sequence of words, written like a tool's after.
var stdinReaders = []string{
	"--*-stdin|--with-token|--passphrase-fd|--password-fd",
	"chpasswd|passwd|smbpasswd|vncpasswd|htpasswd|mkpasswd|kinit|cryptsetup|login|signin",
	"sudo -S|-kS|-Sk|-Sv|--stdin",
	"-pass|-passin|-passout stdin",
	"secret|secrets|secret-tool|pass|gopass|keyring set|create|put|add|store|insert",
	"vercel env add",
}

// stdinHints are the words of stdinReaders that no other hint covers.
const stdinHints = "stdin kinit cryptsetup sudo base64"

// filters take text, and their operands only happen to be such words: `grep login`.
var filters = strings.Fields("grep egrep rg sed awk tee cat diff")

func readsSecret(words []word) bool {
	if len(words) == 0 || slices.Contains(filters, path.Base(words[0].text)) {
		return false
	}
	return slices.ContainsFunc(stdinReaders, func(sequence string) bool {
		_, found := wordsAfter(words, sequence)
		return found
	})
}

// hidePiped hides the secret in `echo X | docker login --password-stdin`.
func hidePiped(writer, reader []word) {
	switch {
	case readsSecret(reader):
		for _, w := range echoed(writer) {
			w.hideFrom(0)
		}
	case encodesBase64(reader): // for a header or a Kubernetes secret
		for _, w := range echoed(writer) {
			if login := userAndPassword().FindString(w.text); login != "" {
				w.hideFrom(strings.IndexByte(login, ':') + 1)
			} else if looksLikeToken(w.text) {
				w.hideFrom(0)
			}
		}
	}
}

var userAndPassword = lazyregexp.New(`^[\w.@-]+:[^\s/]\S*$`)

// encodesBase64 is false of `base64 -d`, whose input may be a hidden script, and so is evidence.
func encodesBase64(words []word) bool {
	_, decodes := wordsAfter(words, "-d*|-D|-id|--d*")
	return len(words) > 0 && path.Base(words[0].text) == "base64" && !decodes
}

// echoed returns the words that echo or printf prints, and none for another program.
func echoed(words []word) []word {
	printed, _ := wordsAfter(words, "echo|printf|/bin/echo|/usr/bin/printf")
	return slices.DeleteFunc(slices.Clone(printed), func(w word) bool {
		isFormat := strings.Contains(w.text, "%s")
		return isFormat || isFlag(w.text) || isTrivial(w.text)
	})
}

var (
	hereString = lazyregexp.New(`^ *<<< *(?:'([^']*)'|"([^"$` + "`" + `\\]*)"|([^\s;|&()<>"'$` + "`" + `\\]+))`)
	outputFile = lazyregexp.New(`^ *>>? *([^\s;|&()<>]+)`)
)

// hideRedirected hides the secrets in `chpasswd <<< X` and `echo X > token.txt`. rest is
// the script after the command's last word, and hide is for that text.
func hideRedirected(words []word, rest string, hide markSecret) {
	if readsSecret(words) {
		secretPattern{expression: hereString}.find(rest, hide)
	}
	if match := outputFile().FindStringSubmatch(rest); match == nil || !isSecretFile(match[1]) {
		return
	}
	// Text with more to it, such as NAME=VALUE, goes by its own names.
	if printed := echoed(words); len(printed) == 1 && !isAssignment(printed[0].text) {
		printed[0].hideFrom(0)
	}
}

func isSecretFile(file string) bool {
	name := strings.TrimSuffix(path.Base(strings.Trim(file, `"'`)), ".txt")
	if path.Ext(name) == ".key" {
		return true
	}
	hasExtension := strings.LastIndexByte(name, '.') > 0
	return !hasExtension && kindOf(name) >= secret
}
