package format

import (
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/logtime"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// accessParser reads a web server's log in the common or the combined format:
//
//	[VHOST] CLIENT IDENT USER [TIME] "METHOD TARGET PROTOCOL" STATUS SIZE ...
type accessParser struct {
	*Format
	clock *logtime.Parser
	// sawRequest and sawError tell an access log from the error log.
	sawRequest, sawError bool
}

func newAccess(f *Format, _ record.Origin, clock *logtime.Parser) record.Parser {
	return &accessParser{Format: f, clock: clock}
}

// errorLine matches the error logs of nginx and Apache, and the start-up script
// of nginx's container image, and the remarks of Python's http.server. They often share a stream with the requests.
var errorLine = lazyregexp.New(`^(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[\w+\] |\[\w{3} \w{3} +\d+ [\d:.]+ \d{4}\] \[|nginx: |AH\d{5}: |` +
	`(/docker-entrypoint|\d\d-[\w-]+)\.(env)?sh: |\S+ - - \[[^\]]+\] code \d{3}, message |Serving HTTP on )`)

// secondRequest matches a line that was written into another. Servers escape the quotes that a client sends.
var secondRequest = lazyregexp.New(`\d\] "[A-Z]+ `)

type request struct{ user, time, line, status, rest string }

func isAccess(_ *Format, r record.Record) bool {
	_, ok := splitRequest(r.Text)
	return ok
}

func splitRequest(text string) (r request, ok bool) {
	front, _, ok := strings.Cut(text, `] "`)
	open := strings.LastIndex(front, " [")
	if !ok || open < 0 {
		return r, false
	}
	if r.user, ok = userOf(front[:open]); !ok {
		return r, false
	}
	line, rest, ok := cutQuoted(text[len(front)+len("] "):])
	r.time, r.line = front[open+len(" ["):], line
	r.status, r.rest, _ = strings.Cut(strings.TrimLeft(rest, " "), " ")
	isStatus := len(r.status) == 3 && isNumber(r.status)
	return r, ok && (isStatus || r.status == "-") // Traefik writes a dash if nothing was sent
}

// userOf takes the user from what stands before the time. A name may hold spaces.
func userOf(front string) (user string, ok bool) {
	if _, user, ok = strings.Cut(front, " - "); ok {
		if user == `""` || strings.TrimSpace(user) == "" { // Apache's and nginx's spelling of an empty name
			return anonymous, true
		}
		return unescape(user), true
	}
	words := strings.Fields(front)
	if len(words) < 2 {
		return "", false
	}
	// IDENT is a dash unless the server asks identd, and some logs leave it out.
	if words[len(words)-1] == "-" {
		return anonymous, true
	}
	_, err := netip.ParseAddr(words[max(0, len(words)-3)])
	return unescape(words[len(words)-1]), err == nil && len(words) >= 3
}

// methodAndTarget allows several spaces between the words, as servers do.
func methodAndTarget(line string) (method, target string, ok bool) {
	const longestMethod = 20
	method, target, _ = strings.Cut(strings.TrimSpace(line), " ")
	if i := strings.LastIndex(target, " HTTP/"); i >= 0 {
		target = target[:i]
	}
	method, target = strings.ToUpper(method), strings.TrimSpace(target)
	isWord := len(method) <= longestMethod && strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") == ""
	return method, target, isWord && target != ""
}

func (p *accessParser) Parse(r record.Record, e *record.Entry) error {
	req, ok := splitRequest(r.Text)
	if !ok {
		return p.otherLine(r)
	}
	p.sawRequest = true
	t, err := time.Parse("02/Jan/2006:15:04:05 -0700", req.time)
	if e.Time = event.At(t); err != nil {
		e.Time, err = p.clock.Parse(req.time)
	}
	method, target, ok := methodAndTarget(unescape(req.line))
	if !ok {
		// A port scanner, or TLS sent to a plain port. The server did nothing for it.
		if req.status[0] == '4' {
			return err
		}
		return errors.New("the request has no method and target, and was not refused")
	}
	c := event.Claim{Actor: req.user, Action: method, Target: target, Outcome: p.requestOutcome(req.status)}
	if isRedirect(req.status) {
		c.Files = noFiles
	}
	if e.Add(c); strings.Contains(req.rest, `] "`) && secondRequest().MatchString(req.rest) {
		return errors.New("the line holds a second request, which was not read")
	}
	return err
}

func (p *accessParser) otherLine(r record.Record) error {
	if errorLine().MatchString(r.Text) {
		p.sawError = true
		return nil
	}
	if (&row{line: r.Text, program: r.Program}).meetsAny(p.ignore) {
		return nil
	}
	return errors.New("the line is in neither the common nor the combined log format. For a log_format of your own, use format: regex")
}

func (p *accessParser) Finish(*record.Entry) error {
	if p.sawError && !p.sawRequest {
		return errors.New("it holds no request; is it the error log?")
	}
	return nil
}
