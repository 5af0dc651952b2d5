package auditlog

import (
	"errors"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// accessParser reads a web server's log in the common or the combined format:
//
//	[VHOST] CLIENT IDENT USER [TIME] "METHOD TARGET PROTOCOL" STATUS SIZE ...
type accessParser struct{ *dialect }

func newAccess(d *dialect) parser { return accessParser{d} }

// errorLine matches the error logs of nginx and Apache, which often share a stream with the requests.
var errorLine = lazyPattern(`^(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[\w+\] |\[\w{3} \w{3} +\d+ [\d:.]+ \d{4}\] \[|nginx: |AH\d{5}: )`)

type request struct{ user, time, line, status string }

func isAccess(record string) bool {
	_, ok := splitRequest(record)
	return ok || errorLine().MatchString(record)
}

func splitRequest(record string) (r request, ok bool) {
	front, rest, ok := strings.Cut(record, `] "`)
	open := strings.LastIndex(front, " [")
	if !ok || open < 0 {
		return r, false
	}
	r.user, r.time = userOf(front[:open]), front[open+2:]
	var err error
	if r.line, rest, err = cutValue(`"` + rest); err != nil {
		return r, false
	}
	r.status, _, _ = strings.Cut(strings.TrimLeft(rest, " "), " ")
	return r, len(r.status) == 3 && strings.Trim(r.status, "0123456789") == "" && !strings.Contains(front[:open], " [")
}

// userOf takes the user from what stands before the time. A name may hold spaces.
func userOf(front string) string {
	if _, user, ok := strings.Cut(front, " - "); ok {
		return user
	}
	if words := strings.Fields(front); len(words) >= 3 {
		return words[len(words)-1]
	}
	return "-"
}

func (p accessParser) parse(record string, e *entry) error {
	r, ok := splitRequest(record)
	if !ok {
		e.unknown, e.layout = errorLine().MatchString(record), strings.HasPrefix(record, "#")
		if e.unknown || e.layout {
			return nil
		}
		return errors.New("the line is in neither the common nor the combined log format")
	}
	c := event.Claim{Actor: r.user, Outcome: p.outcome(&[roles]string{roleOutcome: r.status}, nil)}
	if method, target, ok := strings.Cut(r.line, " "); ok && len(method) <= 20 {
		if i := strings.LastIndex(target, " HTTP/"); i >= 0 {
			target = target[:i]
		}
		c.Action, c.Target = strings.ToUpper(method), target
	}
	if isRedirect(r.status) {
		c.Files = noFiles
	}
	e.add(c)
	t, err := time.Parse("02/Jan/2006:15:04:05 -0700", r.time)
	if e.time = event.At(t); err != nil {
		e.time, err = p.parseTime(r.time)
	}
	return err
}
