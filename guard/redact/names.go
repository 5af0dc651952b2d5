package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// A nameKind says how sure it is that the value under a name is a secret.
type nameKind int

const (
	ordinary nameKind = iota
	// faint names, such as "salt" and "login", hide a value only if it looks like a token.
	faint
	// vague names, such as "key" and "auth", hide a value only if it looks random.
	vague
	// keyOrPath names, such as SSH_KEY, hide any value but the path of a file.
	keyOrPath
	// secret names, such as API_TOKEN, hide any value.
	secret
	// password names are secret, and their values may hold spaces.
	password
	// header names are secret up to the end of the line, apart from a scheme such as Bearer.
	header
)

// Each word below has one of nameHints in it, or is one of shortWords.
const (
	nameHints  = "pass pwd secret token cred key auth sig cookie _pw -pw .pw &pw ?pw dpw opw tpw upw webhook jwt mnemonic sessionid phpsessid"
	shortWords = "pat pin otp psk " + faintWords
	faintWords = "api login license licence salt pepper seed hmac session bearer"
)

// Words that count anywhere in a name, even without a separator: PGPASSWORD, clientsecret.
var (
	passwordWords = strings.Fields("password passwd passphrase passcode mnemonic")
	secretWords   = strings.Fields("secret token apikey accesskey authkey licensekey masterkey sessionid phpsessid bwsession")
	keyWords      = strings.Fields("credential privatekey")
)

// Words that count only as a whole part of a name, so that "author" and "keyboard" do not.
var (
	passwordParts = strings.Fields("pass passin passout pwd pw")
	secretParts   = strings.Fields("pat pin otp psk jwt creds webhook masterauth")
	vagueParts    = strings.Fields("key auth sig signature cookie cookies")
	faintParts    = strings.Fields(faintWords)
)

var (
	// lookalikes hold a secret's word by chance.
	lookalikes = strings.NewReplacer("tokeniz", "", "tokenis", "", "secretar", "", "passwordless", "", "existingsecret", "")
	notPasses  = strings.Fields("bypass compass askpass multipass surpass")

	// A name that ends so says where a secret is, or something about it: TOKEN_FILE, --secret-id.
	harmlessSuffixes = strings.Fields("file files path dir directory name limit stdin")
	harmlessEndings  = strings.Fields(`id ids url uri endpoint address addr host domain server port sock socket fd env var ref arn source
		type kind mode method format scheme policy provider helper store backend plugin command cmd header prefix
		user email region version algorithm alg size length len count bits budget usage ttl timeout expiry expires lifetime age
		enabled disabled required authentication prompt field scope scopes audience issuer rate jar
		go py js ts rs rb c h cc java sh md txt json yaml yml toml pem`)
	// A name that starts so is a switch or a number: --no-password, max_tokens.
	harmlessStarts = strings.Fields("no ask with without use skip show print hide enable disable allow ignore get set max min num total")
	// These keys open nothing.
	harmlessKeys = strings.Fields("public pub sort cache primary foreign partition hash row object map idempotency parameter tag host recv search")
)

// isSecret reports whether a value is a secret, going by the name that it stands under.
func isSecret(name, value string) bool { return kindOf(name).hides(value) }

func (k nameKind) hides(value string) bool {
	switch {
	case k == ordinary, isTrivial(value):
		return false
	case k == faint:
		return looksLikeToken(value)
	case k == vague:
		return (looksRandom(value) || looksLikePassword(value)) && !isPath(value)
	case k == keyOrPath:
		return !isPath(value)
	}
	return true
}

func kindOf(name string) nameKind {
	// The two variables name the shell's folders.
	if hintsIn("_"+name)&hintName == 0 || slices.Contains([]string{"PWD", "OLDPWD"}, name) {
		return ordinary
	}
	parts := nameParts(name)
	whole := lookalikes.Replace(strings.Join(parts, ""))
	inWhole := func(word string) bool { return strings.Contains(whole, word) }
	hasPart := func(words []string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
	}
	last := parts[len(parts)-1]
	passIsVerb := parts[0] == "pass" && len(parts) > 1 && !isUpper(name[0]) // --passWithNoTests
	switch {
	case isHarmless(parts, whole):
		return ordinary
	case last == "authorization", whole == "cookie", whole == "setcookie":
		return header
	case slices.ContainsFunc(passwordWords, inWhole), hasPart(passwordParts) && !passIsVerb, endsInPass(last):
		return password
	case slices.ContainsFunc(secretWords, inWhole), slices.Contains(secretParts, last):
		return secret
	case slices.ContainsFunc(keyWords, inWhole):
		return keyOrPath
	case hasPart(harmlessKeys):
		return ordinary
	case !hasPart(vagueParts):
		if passIsVerb || hasPart(faintParts) {
			return faint
		}
		return ordinary
	case len(parts) > 1 && slices.Contains(vagueParts, last), strings.HasPrefix(name, "_"): // npm has _auth
		return keyOrPath
	}
	return vague
}

func isHarmless(parts []string, whole string) bool {
	if whole == "setcookie" {
		return false
	}
	endsIn := func(suffix string) bool { return strings.HasSuffix(whole, suffix) }
	describes := len(parts) > 1 && slices.Contains(harmlessEndings, parts[len(parts)-1])
	return describes || slices.ContainsFunc(harmlessSuffixes, endsIn) || slices.Contains(harmlessStarts, parts[0])
}

// endsInPass recognises names such as SSHPASS, -storepass, DBPWD and rootpw.
func endsInPass(part string) bool {
	if strings.HasSuffix(part, "pass") {
		return !slices.Contains(notPasses, part)
	}
	return strings.HasSuffix(part, "pwd") || strings.HasSuffix(part, "pw")
}

// nameParts splits db.adminPassword2 into db, admin and password.
func nameParts(name string) (parts []string) {
	start := 0
	for i := 0; i <= len(name); i++ {
		c := byteAt(name, i)
		startsWord := isUpper(c) && isLower(byteAt(name, i-1))
		if isLetter(c) && !startsWord {
			continue
		}
		if start < i {
			parts = append(parts, strings.ToLower(name[start:i]))
		}
		start = i
		if !startsWord {
			start++
		}
	}
	return parts
}

// nameBefore returns the name that ends at end.
func nameBefore(text string, end int) string {
	start := end
	for isNameByte(byteAt(text, start-1)) {
		start--
	}
	return text[start:end]
}

func isNameByte(c byte) bool { return isAlphanumeric(c) || isOneOf(c, "_-.") }

var settings = strings.Fields("true false yes no on off none null nil stdin -")

// isTrivial reports whether a value is a setting, or says where the secret is, as OpenSSL's env:NAME does.
func isTrivial(value string) bool {
	if len(value) <= 1 {
		return value == "" || !isLetter(value[0])
	}
	if place, _, found := strings.Cut(value, ":"); found {
		return slices.Contains([]string{"env", "file", "fd"}, place)
	}
	return slices.ContainsFunc(settings, func(setting string) bool { return strings.EqualFold(setting, value) })
}

var keyFileExtensions = strings.Fields(".pem .key .crt .pub .p8 .p12 .pfx .jks .asc .gpg .json .yaml .yml .txt")

// isPath tells the name of a key file from a key in base64, which may start with a slash too.
func isPath(value string) bool {
	if strings.ContainsAny(value, "+=\n") {
		return false
	}
	for _, start := range []string{"./", "../", "~/"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	isAbsolute := strings.HasPrefix(value, "/") && strings.Count(value, "/") > 1
	return isAbsolute || slices.Contains(keyFileExtensions, path.Ext(value)) || fileInFolder().MatchString(value)
}

var fileInFolder = lazyregexp.New(`^[\w.-]+(?:/[\w.-]+)+\.[a-z]{2,8}$`)

// looksRandom tells "k3J9xQ7v" and "bob:hunter" from "basic" and "2,2".
func looksRandom(value string) bool {
	return len(value) >= shortestValue && !isWord(value) && !strings.ContainsAny(value, " \t")
}

// isWord reports whether a value could as well be the name of a user or a folder, as "postgres" is.
func isWord(value string) bool {
	const longestWord = 15
	return len(value) <= longestWord && strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz_-") == ""
}

var reference = lazyregexp.New(`^(?:\$[({]|\$[A-Z_][A-Z0-9_]*(?:$|[\s"'\\;&])|` + "`" + `|\[masked\](?:$|[\s"'\\]))`)

// isReference reports whether text starts with something that only stands for a
// secret, such as $TOKEN. That is evidence of where the secret came from.
func isReference(text string) bool {
	return isOneOf(byteAt(text, 0), "$`[") && reference().MatchString(text)
}
