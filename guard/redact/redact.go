// Package redact masks secrets in text before it is stored, and again when it is
// read. It goes by the names that secrets are given, by where well-known tools take
// them, by the shapes of tokens, and by the values of secret environment variables.
// A secret with none of these gets through.
//
// Masking twice changes nothing more. A command is masked alike whether it is a list
// of arguments or the text of a script, in any quoting.
package redact

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// mask stands where a secret was.
const mask = "[masked]"

// A Masker masks secrets. It is safe for concurrent use, and its zero value is ready.
type Masker struct {
	mu sync.RWMutex
	// variables holds the values of secret variables, and seen the secrets that
	// were found in the arguments of programs. Both are appended to or replaced, never changed.
	variables, seen []string

	// Prompts, if set before the first use, has the prompts of agents masked as secrets are.
	Prompts Prompts
}

const (
	// shortestValue keeps a value such as "true" from being masked wherever it occurs.
	shortestValue = 8
	// maxSeen bounds the cost of a run that makes up a new token for each request.
	// The first half stays for good, and the other holds the newest.
	maxSeen = 256
)

// Learn adds the values of the secret variables in an environment, which are
// then masked wherever they appear.
func (m *Masker) Learn(environ []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, entry := range SecretVariables(environ) {
		_, value, _ := strings.Cut(entry, "=")
		m.variables = withValue(m.variables, value)
	}
}

// SecretVariables returns the entries of an environment that Learn has a use for.
func SecretVariables(environ []string) (secrets []string) {
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); isSecret(name, value) && !isPath(value) {
			secrets = append(secrets, entry)
		}
	}
	return secrets
}

// remember keeps secrets that a program was given, since it may go on to print them.
func (m *Masker) remember(secrets []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		if !isWord(secret) {
			m.seen = withValue(m.seen, secret)
		}
		if len(m.seen) > maxSeen {
			m.seen = slices.Concat(m.seen[:maxSeen/2], m.seen[maxSeen/2+1:])
		}
	}
}

func withValue(values []string, value string) []string {
	if len(value) < shortestValue || strings.Contains(value, mask) {
		return values
	}
	if slices.Contains(values, value) {
		return values
	}
	return append(values, value)
}

// values returns what Learn and remember have gathered. A nil Masker has nothing.
func (m *Masker) values() (variables, seen []string) {
	if m == nil {
		return nil, nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.variables, m.seen
}

// Text masks the secrets in free text, such as a message or a program's output.
func (m *Masker) Text(text string) string { return m.Part(text, 0, len(text)) }

// Part returns text[start:end], masked. It looks for secrets in the whole text, so
// it also masks what is left of a secret that begins before start or goes on after end.
func (m *Masker) Part(text string, start, end int) string {
	found := marks{text: text}
	finder{values: slices.Concat(m.values())}.text(text, found.hide)
	return found.masked(start, end)
}

// Margin is how much text Part needs on each side of a cut. It is several times
// the size of the largest private keys.
const Margin = 64 << 10

// Name masks the name of a case. If that changes it, a digest of the name is added.
// Without one, two cases could come to share a name, and the later one's pass would
// hide the other's failure.
func (m *Masker) Name(name string) string {
	const digits = 8
	return keptApart(name, digits, m.Text)
}

var digestSuffix = lazyregexp.New(` \[[0-9a-f]{4,8}\]$`)

func keptApart(text string, digits int, masked func(string) string) string {
	bare := text
	if strings.Contains(text, mask) {
		bare = digestSuffix().ReplaceAllString(text, "")
	}
	result := masked(bare)
	if result == bare {
		return text
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s", len(text), text))
	return fmt.Sprintf("%s [%x]", result, digest[:digits/2])
}

// A markSecret marks the bytes from start to end of some text as secret.
type markSecret func(start, end int)

// from returns the hide for the part of the text that begins at offset.
func (h markSecret) from(offset int) markSecret {
	return func(start, end int) { h(offset+start, offset+end) }
}

// marks holds which bytes of a text are secret.
type marks struct {
	text string
	// hidden is nil until a byte is.
	hidden []bool
}

func (m *marks) hide(start, end int) {
	if m.hidden == nil && start < end {
		m.hidden = make([]bool, len(m.text))
	}
	for i := start; i < end; i++ {
		m.hidden[i] = true
	}
}

// masked returns text[start:end] with a mask in the place of each secret.
func (m *marks) masked(start, end int) string {
	text, _ := m.split(start, end)
	return text
}

// split is masked, and also returns the secrets. Quotes that lie between two parts of
// one secret are kept, so that a script stays valid: 'a'"b" becomes '[masked]'"".
func (m *marks) split(start, end int) (masked string, secrets []string) {
	if m.hidden == nil {
		return m.text[start:end], nil
	}
	var out, secret []byte
	finish := func() {
		if secret != nil {
			secrets, secret = append(secrets, string(secret)), nil
		}
	}
	for i := start; i < end; i++ {
		if strings.HasPrefix(m.text[i:end], mask) && slices.Contains(m.hidden[i:i+len(mask)], true) {
			m.hide(i, i+len(mask)) // an earlier mask is replaced whole
		}
		c := m.text[i]
		if !m.hidden[i] {
			out = append(out, c)
			if !isQuote(c) && c != '\\' {
				finish()
			}
			continue
		}
		if secret == nil {
			out = append(out, mask...)
		}
		secret = append(secret, c)
	}
	finish()
	return string(out), secrets
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }
