// Package redact masks secrets in text before it is stored. It goes by the
// shapes of well-known tokens, by the names that secrets are given, and by the
// values of secret environment variables. A secret with none of these gets through.
package redact

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// mask stands where a secret was.
const mask = "[masked]"

// secretName matches the end of a name that is given to secrets. Names that go
// on, such as max_tokens and --password-file, hold none.
const secretName = `(?:pass(?:word|wd|phrase)|secret|token|credentials?|signature|_pwd|[_-]pass|[_-]auth|` +
	`(?:api|access|private|secret|account|license|encryption)[_-]?key|(?-i:_KEY))`

// value follows a name, and captures the secret. A run of quotes counts as one,
// so that a command is masked alike before and after a shell requotes it. A
// value that starts with $ or ` says where a secret is, and is evidence.
const value = `(?:` + quoted + `|([^\s"'\\$&;|<>()` + "`" + `][^\s"'\\&;|<>()]*))`

// quoted is a value after a quote, which may as well be a closing one. An
// operator there starts the next command, unless a quote ends the same word.
const quoted = `["'\\]+(?:([^\s"'\\$;|&)` + "`" + `][^"'\\\n]*)|([;|&)][^\s"'\\]*)["'\\])`

// A rule masks what its pattern captures. The pattern is tried only on text
// that holds one of the hints, as regular expressions are slow.
type rule struct {
	hints   []string
	pattern func() *regexp.Regexp
}

var nameHints = []string{"pass", "secret", "token", "credential", "signature", "pwd", "auth", "key"}

var rules = sync.OnceValue(func() []rule {
	r := func(pattern string, hints ...string) rule {
		return rule{hints, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
	}
	return []rule{
		r(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(.*?)-----END|([\w\s+/=:,\\-]{16,}))`, "private key"),
		r(`://[^\s/:@"']*:([^\s/"'$][^\s/"']*)@`, "://"),
		r(`https?://([\w-]{20,})@`, "://"),
		r(`(?i)[?&](?:key|sig)=([^\s&"'\\$]+)`, "key=", "sig="),
		r(`(?i)authorization["'\\]*[:=] *["'\\]*(?:(?:bearer|basic|token|digest) +(?:\$|([^\s"'\\]+))|([^\s"'\\$]{8,}))`, "authorization"),
		r(`(?i)\bbearer +([\w.~+/=-]{12,})`, "bearer"),
		r(`(?i)\bcookie: *([^\s"'\\$][^\n"'\\]*)`, "cookie"),
		r(`(?i)(?:^|[^\w/.-])[\w.-]*`+secretName+`=`+value, nameHints...),
		r(`(?i)`+secretName+`["'\\]+: *`+value, nameHints...),
		r(`(?im)(?:^[ \t]*(?:[\w-]*(?:password|_token|_key))|(?:^|[\s"'])(?:x-[\w-]*?|private-|)(?:-token|api-key)|private-token): *`+value, nameHints...),
		r(`(?i)(?:^|\s)--(?:[\w-]*`+secretName+`) +(?:`+quoted+`|([^\s"'\\$&;|<>-][^\s"'\\&;|<>]*))`, nameHints...),
		r(`\bcurl\b.*? (?:-u *|--user[ =]|--proxy-user[ =])["'\\]*[^\s:]*:([^\s"'\\$]+)`, "curl"),
		r(`\b(?:mysql\w*|mariadb)\b[^;|&\n]*? -p`+value, "mysql", "mariadb"),
		r(`\b(?:sshpass|login)\b[^;|&\n]*? -p *`+value, "sshpass", "login"),
		r(`\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`, "eyj"),
		r(`(?:^|[^\w-])((?:sk-|[sr]k_live_|sk_test_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|pypi-AgE|AIza)[\w-]{16,}|(?:npm|hf)_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16})`,
			"sk-", "k_live_", "sk_test_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "pypi-", "aiza", "npm_", "hf_", "akia", "asia"),
	}
})

var (
	secretVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + secretName + `$`) })
	secretFlag     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^--?[\w-]*` + secretName + `$`) })
)

// A Masker masks secrets. It is safe for concurrent use, and its zero value is ready.
type Masker struct {
	mu     sync.Mutex
	values atomic.Pointer[[]string]
}

// shortestValue keeps a value such as "true" from being masked wherever it occurs.
const shortestValue = 8

// Learn adds the values of the secret variables in an environment, which are
// then masked wherever they appear.
func (m *Masker) Learn(environ []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	values := slices.Clone(m.known())
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if len(value) >= shortestValue && !isPath(value) && hinted(strings.ToLower(name), nameHints) && secretVariable().MatchString(name) {
			values = append(values, value)
		}
	}
	// The longest goes first, since one secret may hold another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	values = slices.Compact(values)
	m.values.Store(&values)
}

// isPath tells the name of a key file from a key in base64, which may start with a slash too.
func isPath(value string) bool {
	return strings.HasPrefix(value, "/") && strings.Count(value, "/") > 1 && !strings.ContainsAny(value, "+=")
}

func (m *Masker) known() []string {
	if values := m.values.Load(); values != nil {
		return *values
	}
	return nil
}

// Text masks the secrets in s. Masking twice changes nothing more.
func (m *Masker) Text(s string) string {
	for _, value := range m.known() {
		s = strings.ReplaceAll(s, value, mask)
	}
	if isPlain(s) {
		return s
	}
	lower := strings.ToLower(s)
	for _, r := range rules() {
		if hinted(lower, r.hints) {
			s = maskCaptures(r.pattern(), s)
		}
	}
	return s
}

// isPlain spares most paths and flags the rules. Each rule needs a separator
// between a name and its value, or a token's long run of characters with no slash.
func isPlain(s string) bool {
	const shortestToken = 19
	run := 0
	for i := range len(s) {
		if run++; s[i] == '/' {
			run = 0
		}
		if run >= shortestToken || s[i] == '=' || s[i] == ':' || s[i] == ' ' {
			return false
		}
	}
	return true
}

func hinted(lower string, hints []string) bool {
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
}

func maskCaptures(pattern *regexp.Regexp, s string) string {
	var b strings.Builder
	done := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(s, -1) {
		for i := 2; i < len(match); i += 2 {
			if match[i] >= 0 {
				b.WriteString(s[done:match[i]] + mask)
				done = match[i+1]
			}
		}
	}
	return b.String() + s[done:]
}

// Argv returns a masked copy of a command's arguments.
func (m *Masker) Argv(argv []string) []string {
	masked := make([]string, len(argv))
	for i, arg := range argv {
		masked[i] = m.Text(maskByPlace(argv[:i], arg))
	}
	return masked
}

// maskByPlace masks an argument that is a secret because of where it stands.
func maskByPlace(before []string, arg string) string {
	flag := ""
	if len(before) > 0 {
		flag = before[len(before)-1]
	}
	runs := func(programs ...string) bool {
		return slices.ContainsFunc(before, func(word string) bool { return slices.Contains(programs, path.Base(word)) })
	}
	name, _, assigns := strings.Cut(arg, "=")
	switch {
	case !strings.HasPrefix(arg, "-") && strings.HasPrefix(flag, "-") && hinted(strings.ToLower(flag), nameHints) && secretFlag().MatchString(flag),
		flag == "-p" && runs("sshpass", "login"):
		return mask
	case strings.HasPrefix(arg, "-p") && len(arg) > 2 && runs("mysql", "mysqldump", "mysqladmin", "mariadb", "sshpass"):
		return "-p" + mask
	case (flag == "-u" || flag == "--user" || flag == "--proxy-user" || strings.HasPrefix(arg, "-u") || name == "--user") &&
		strings.Contains(arg, ":") && runs("curl"):
		return arg[:strings.Index(arg, ":")+1] + mask
	case assigns && strings.HasPrefix(name, "--") && secretFlag().MatchString(name):
		return name + "=" + mask // all of it, spaces too
	}
	return arg
}
