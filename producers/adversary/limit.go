package adversary

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// An outputLimit is what a request lets the model write.
type outputLimit struct {
	tokens int64
	// hasNewName sends it as max_completion_tokens. OpenAI's reasoning models refuse
	// max_tokens, but Ollama ignores the new name, and would have no limit.
	hasNewName bool
}

// adapt changes the limit as an endpoint's refusal of it asks, and reports whether to try again. It never raises it.
func (l *outputLimit) adapt(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	if !ok || refused.status != http.StatusBadRequest {
		return false
	}
	if !l.hasNewName && strings.Contains(refused.text, "'max_completion_tokens' instead") {
		l.hasNewName = true
		return true
	}
	if !regexp.MustCompile(`(?i)max_?(completion_|output_?)?tokens`).MatchString(refused.text) {
		return false
	}
	// As in "supports at most 16384 completion tokens", or "from 1 (inclusive) to 8193 (exclusive)".
	var most int64
	for _, match := range regexp.MustCompile(`[\s(\[](\d{4,6})\b( \(exclusive)?`).FindAllStringSubmatch(refused.text, -1) {
		number, _ := strconv.ParseInt(match[1], 10, 64) // it is a few digits
		if match[2] != "" {
			number--
		}
		if number < l.tokens {
			most = max(most, number)
		}
	}
	if most > 0 {
		l.tokens = most
	}
	return most > 0
}
