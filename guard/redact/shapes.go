package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// A shape is a kind of token: one of some prefixes, and then what rest matches.
type shape struct{ prefixes, rest string }

// The prefixes and lengths follow the rules of Gitleaks 8.30.1 (github.com/gitleaks/gitleaks,
// MIT licence, copyright 2019 Zachary Rice). They are looser than those: a scanner must
// avoid false alarms, while a token that grows longer must still be masked.
var shapes = []shape{
	// Model APIs
	{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", `[\w-]{16,}`},
	{"sk- pplx- gsk_ xai- hf_ api_org_", `[A-Za-z0-9]{20,}[\w-]*`},
	{"ABSK bedrock-api-key-", `[A-Za-z0-9+/]{28,}=*`},
	// Code hosts and registries
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `\w{16,}`},
	{"glpat- glcbt- gldt- glffct- glft- glimt- glagent- gloas- glptt- glrt- glsoat- GR1348941", `[\w-]{16,}(?:\.\w+)*`},
	{"npm_ rubygems_ CLOJARS_ AKCp cmVmd", `[A-Za-z0-9]{30,}`},
	{"pypi-AgE dckr_pat_ ATATT3", `[\w=-]{20,}`},
	{"sgp_", `\w{40,}`},
	// Clouds and infrastructure
	{"AKIA ASIA ABIA ACCA", `[A-Z0-9]{16}\b`},
	{"LTAI", `[A-Za-z0-9]{20}\b`},
	{"AIza GOCSPX- HRKU- sha256~ tk-us-", `[\w-]{24,}`},
	{"ya29. hvs. hvb. hvr. dp.pt. dp.st. dt0c01. pscale_tkn_ pscale_oauth_ pscale_pw_", `[\w=.-]{24,}`},
	{"doo_v1_ dop_v1_ dor_v1_ dapi pul- sntryu_ PMAK-", `[a-f0-9]{24,}[a-f0-9-]*`},
	{"fo1_ fm1a_ fm1r_ fm2_ glc_ glsa_ ops_eyJ sntrys_ eyJrIjoi", `[\w+/-]{32,}=*`},
	{"v1.0-", `[a-f0-9]{24}-[a-f0-9]{100,}`},
	{"AGE-SECRET-KEY-1", `[A-Z0-9]{50,}`},
	{"A3-", `[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}`},
	// Payments, messages and other services
	{"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", `[A-Za-z0-9]{10,}`},
	{"shpat_ shpca_ shppa_ shpss_ shippo_live_ shippo_test_ lin_api_ ntn_ pnu_ rdme_ p8e- EZAK EZTK", `[A-Za-z0-9]{32,}`},
	{"sq0atp- sq0csp- duffel_test_ duffel_live_ fio-u- xkeysib- FLWSECK_TEST-", `[\w=-]{22,}`},
	{"xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", `[\w-]{16,}`},
	{"SG.", `[\w-]{20,}\.[\w-]{40,}`},
	// A JWT, and a PEM private key in base64
	{"eyJ", `[\w-]{8,}\.[\w-]{8,}\.[\w.-]*`},
	{"LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBFQyBQUklW LS0tLS1CRUdJTiBPUEVOU1NI", `[A-Za-z0-9+/]+=*`},
}

type prefixed struct {
	prefix string
	rest   func() *regexp.Regexp
}

var shapesByFirstByte = sync.OnceValue(func() *[256][]prefixed {
	var table [256][]prefixed
	for _, s := range shapes {
		rest := lazyregexp.New("^" + s.rest)
		for prefix := range strings.FieldsSeq(s.prefixes) {
			table[prefix[0]] = append(table[prefix[0]], prefixed{prefix, rest})
		}
	}
	return &table
})

// findTokens hides whatever has the shape of a well-known token.
func findTokens(text string, hide markSecret) {
	table := shapesByFirstByte()
	for i := 0; i < len(text); i++ {
		for _, p := range table[text[i]] {
			if !strings.HasPrefix(text[i:], p.prefix) || !startsToken(text, i) {
				continue
			}
			if rest := p.rest().FindString(text[i+len(p.prefix):]); rest != "" {
				end := i + len(p.prefix) + len(rest)
				hide(i, end)
				i = end - 1
				break
			}
		}
	}
}

// startsToken keeps "task-0123…" from being read as "sk-0123…". The n of a written \n is no letter.
func startsToken(text string, i int) bool {
	before := byteAt(text, i-1)
	continues := isAlphanumeric(before) || isOneOf(before, "_-")
	return !continues || byteAt(text, i-2) == '\\'
}
