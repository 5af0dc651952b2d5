package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Startup returns a test for the commands that the named agents run for
// themselves, and so need not log: those under audit.startup, or else @agent's.
func (p *Policy) Startup(agents ...string) func(command string) bool {
	entries := p.startup.allow
	if !p.startup.judges() {
		entries = []*Rule{{Pattern: agentSet}}
	}
	compiled := sync.OnceValue(func() (patterns []*regexp.Regexp) {
		for _, agent := range agents {
			for _, rule := range entries {
				for _, pattern := range expand(rule.Pattern, forStartup, agent) {
					if parsed, err := parseCommand(pattern); err == nil { // Parse has checked it
						patterns = append(patterns, parsed)
					}
				}
			}
		}
		return patterns
	})
	return func(command string) bool {
		return slices.ContainsFunc(compiled(), func(pattern *regexp.Regexp) bool { return pattern.MatchString(command) })
	}
}

// commandWildcards make ** any text, and * any that cannot end a quote or start another command.
var commandWildcards = strings.NewReplacer(`\*\*`, `.*`, `\*`, "[^\"'`$;&|<>()\\n]*")

func parseCommand(pattern string) (*regexp.Regexp, error) {
	return regexp.Compile(`(?s)^` + commandWildcards.Replace(regexp.QuoteMeta(pattern)) + `$`)
}
