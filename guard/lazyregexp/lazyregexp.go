// Package lazyregexp compiles a regular expression on first use, so that a command which never needs it does not pay for it.
package lazyregexp

import (
	"regexp"
	"sync"
)

// A Regexp returns the compiled expression.
type Regexp = func() *regexp.Regexp

// New is like [regexp.MustCompile].
func New(expression string) Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
