package redact

import (
	"regexp"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// A secretPattern hides what its groups capture. If it has a group called "name", that
// one is kept, and must be the name of a secret.
type secretPattern struct {
	// hints are texts of which every match has one. Without any, the hint is an @.
	hints      []string
	expression func() *regexp.Regexp
}

const (
	pemLabel = `[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`
	// urlUser is a user's name in a URL. A bracket would start an IPv6 address.
	urlUser   = `[^\s/:"'\[]`
	sqlString = `[EN]?'((?:[^'\n]|'')+)'|"([^"\n]+)"|\\"([^"\\\n]+)\\"|\$\$([^$\n]+)\$\$`
	// notAWord starts with a letter and has a digit or a sign, as "hunter2" does and "required" does not.
	notAWord   = `[A-Za-z][^\s/]*[\d!#%&*+@^][^\s/]*`
	codeString = `'([^'\n]+)'|"([^"\n]+)"`
)

var anyName = []string{"pass", "pwd", "secret", "token", "key", "cred"}

var patterns = []secretPattern{
	// A private key: whole, with no end, and with no start.
	{[]string{"private key"}, lazyregexp.New(`-----BEGIN` + pemLabel + `((?:-{0,3}[^-])+)-----END`)},
	{[]string{"private key"}, lazyregexp.New(`-----BEGIN` + pemLabel + `((?:[\s:,]|\\[rn]|[\w+/=]{16,}|Proc-Type.*|DEK-Info.*)*[\w+/=]{16,})`)},
	{[]string{"private key"}, lazyregexp.New(`(?m)^((?:[A-Za-z0-9+/=]+\r?\n)+)-----END` + pemLabel)},

	// User information: user:PASSWORD@, the same with a slash in it, TOKEN@, and TOKEN:anything@.
	{nil, lazyregexp.New(`://` + urlUser + `*:([^\s/"]+)@`)},
	{nil, lazyregexp.New(`://[^\s/:"'\[@]+:(\d*[^\s\d/@"'][^\s/@"']*/[^\s@"']*)@[\w\[]`)},
	{nil, lazyregexp.New(`(?i)(?:https?|wss?|nats)://([^\s/:"'?#]+)@`)},
	{nil, lazyregexp.New(`(?i)https?://(?:([\w.~%-]{20,}):[^\s/"]*|([^\s/:"']+):(?:x-oauth-basic)?)@`)},
	// Without a scheme: user:PASSWORD@tcp(host), user:PASSWORD@host:3128, user:PASSWORD@example.com, and Oracle's user/PASSWORD@.
	{nil, lazyregexp.New(`(?:^|[\s="'])[\w.-]+:([^\s/]\S*)@(?:(?:tcp|unix)\(|[\w.-]+:\d{2,5}(?:$|[\s/"']))`)},
	{nil, lazyregexp.New(`(?:^|[\s="'])[\w.-]+:([A-Za-z]+[\d!#%*^&+][^\s/@:]*)@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}`)},
	{nil, lazyregexp.New(`jdbc:oracle:\w+:\w+/(\S+)@`)},

	// URLs that are secrets themselves.
	{[]string{"hooks.slack"}, lazyregexp.New(`hooks\.slack\.com/(?:services|workflows|triggers)/([\w/+]{20,})`)},
	{[]string{"webhook"}, lazyregexp.New(`(?:/api/webhooks/\d+|/IncomingWebhook)/([\w/-]{20,})`)},
	{[]string{"/bot"}, lazyregexp.New(`/bot\d{6,}:([\w-]{30,})`)},
	{[]string{"key=", "sig=", "signature="}, lazyregexp.New(`(?i)[?&](?:key|sig|signature)=([^\s&#"'\\]+)`)},

	// A URL within a URL: ?next=%2Fa%3Ftoken%3Dx.
	{[]string{"%3d"}, lazyregexp.New(`(?i)%(?:3F|26)(?P<name>[\w.-]+)%3D((?:[\w.~+-]|%(?:2[^36]|[^2\s]\w))+)`)},

	{[]string{"bearer"}, lazyregexp.New(`(?i)\bbearer +([\w.~+/=-]{16,}|[\w.~+/=-]{5,}\d[\w.~+/=-]*)`)},

	// SQL: PASSWORD 'x', PASSWORD('x'), PASSWORD FOR bob = 'x', IDENTIFIED WITH plugin BY 'x', IDENTIFIED BY x.
	{[]string{"password"}, lazyregexp.New(`(?i)\bpassword(?: +for +\S+ *= *| +| *\( *)(?:` + sqlString + `)`)},
	{[]string{"secret", "credential"}, lazyregexp.New(`\b(?:SECRET|CREDENTIALS) +'([^'\n]+)'`)},
	{[]string{"crypt("}, lazyregexp.New(`(?i)_(?:en|de)crypt\([^,()\n]+, *'([^'\n]+)'`)},
	{[]string{"identified"}, lazyregexp.New(`(?i)\bidentified +(?:with +\w+ +)?(?:by|as) +(?:password +)?(?:` + sqlString + `)`)},
	{[]string{"identified"}, lazyregexp.New(`(?:IDENTIFIED BY|(?i:user \S+ identified by)) +([^\s"';\\][^\s"';]*)`)},

	// Code: define("PASSWORD", "x"), setPassword("x"), and auth=("bob", "x") or login("bob", "x").
	{anyName, lazyregexp.New(`(?i)(?:define|env|environ\.get|set\w*|put|header)\( *["'](?P<name>[\w.-]+)["'] *, *(?:` + codeString + `) *\)`)},
	{anyName, lazyregexp.New(`\b(?:set|with)_?(?P<name>\w+)\( *(?:` + codeString + `) *\)`)},
	{[]string{"auth", "login", "credential"}, lazyregexp.New(`(?i)(?:auth|authenticate|login|credentials?) *=? *\( *["'][^"'\n]*["'] *, *(?:` + codeString + `)`)},
	{[]string{"jwt."}, lazyregexp.New(`\bjwt\.(?:sign|verify|encode|decode)\((?:\{[^{}\n]*\}|[^,(){}\n]+), *(?:` + codeString + `)`)},
	// An expect script that answers a prompt.
	{[]string{"assword"}, lazyregexp.New(`assword[^\n;]{0,12}[\s;{]+send +(?:-- +)?"([^"\\\n]+)`)},

	// The lines of .netrc and .pgpass.
	{[]string{"password"}, lazyregexp.New(`(?m)\blogin\s+\S+\s+password\s+(\S+)|^[ \t]*password[ \t]+([^\s=:]\S*)$`)},
	{[]string{":5432:", ":*:"}, lazyregexp.New(`(?m)^[^\s:]+:(?:5432|\*):[^\s:]+:[^\s:]+:(.+)$`)},

	// What a program announces: "The password is x", "Password for bob: x", "Unseal Key 1: x".
	{[]string{"password"}, lazyregexp.New(`(?im)\bpassword (?:is:?|(?:is \w+ )?for \S+:) +(` + notAWord + `)\r?$`)},
	{[]string{"unseal key", "recovery key"}, lazyregexp.New(`(?i)\b(?:unseal|recovery) key \d+: +(\S+)`)},
	// A name and a value with only space between them: a Dockerfile's ENV, a table's row, redis.conf.
	{[]string{"env "}, lazyregexp.New(`(?m)\bENV +(?P<name>\w+) +([^\s=]\S*)\r?$`)},
	{anyName, lazyregexp.New(`(?m)^[ \t]*(?P<name>[\w.-]+)(?:  +|\t+)(` + notAWord + `)\r?$`)},
	{[]string{"requirepass", "masterauth"}, lazyregexp.New(`(?m)^[ \t]*(?:requirepass|masterauth) +(\S+)\r?$`)},
	// What a job tells its CI server to hide.
	{[]string{"add-mask"}, lazyregexp.New(`::add-mask::([^\r\n"']+)`)},
	{[]string{"issecret=true", "setsecret"}, lazyregexp.New(`(?i)##vso\[task\.(?:setsecret|[^\]\n]*issecret=true)[^\]\n]*\]([^\r\n"']+)`)},

	// <password>x</password>, and a name and a value that are fields of their own.
	{anyName, lazyregexp.New(`<(?P<name>[\w.-]+)>([^<\n]+)</`)},
	{[]string{"value"}, lazyregexp.New(`(?i)(?:name|key)["']?\s*[:=]\s*["']?(?P<name>[\w.-]+)["']?[\s,]+["']?\w*value["']?\s*[:=]\s*` +
		`(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',}]+))`)},
}

// defaultValue is the shell's ${PASSWORD:-x}. It is looked for in scripts alone.
var defaultValue = secretPattern{expression: lazyregexp.New(`\$\{(?P<name>\w+):?[-=]([^\s$` + "`" + `"'\\}]+)\}`)}

func findPatterns(text string, found hints, hide markSecret) {
	for i, p := range patterns {
		own := hintPattern << i
		if p.hints == nil {
			own = hintAt
		}
		if found&own != 0 {
			p.find(text, hide)
		}
	}
}

func (p secretPattern) find(text string, hide markSecret) {
	expression := p.expression()
	nameGroup := expression.SubexpIndex("name")
	for _, match := range expression.FindAllStringSubmatchIndex(text, -1) {
		for group := 1; 2*group < len(match); group++ {
			start, end := match[2*group], match[2*group+1]
			if start < 0 || group == nameGroup {
				continue
			}
			value := text[start:end]
			if nameGroup > 0 && !isSecret(text[match[2*nameGroup]:match[2*nameGroup+1]], value) {
				continue
			}
			// An image's tag and digest, as in docker://alpine:3@sha256:…, are no login.
			if !isReference(value) && !strings.HasPrefix(text[end:], "@sha256:") {
				hide(start, end)
			}
		}
	}
}
