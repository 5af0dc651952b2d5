package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/logtime"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
	"github.com/acrec/acrec/producers/auditlog/internal/sqltext"
)

// postgresParser reads PostgreSQL's csvlog and jsonlog. It keeps who did what to
// which table, and never the statement.
//
// log_statement logs a statement before it runs, and nothing when it succeeds.
// So a statement has succeeded if its session goes on, or the log ends, with no error.
type postgresParser struct {
	splitter
	clock *logtime.Parser
	// running holds the last statement of each session, until its outcome is known.
	running map[string]*pgStatement
	count   int
}

// A pgRecord holds the columns that matter.
type pgRecord struct {
	time, user, database, session, line string
	// tag is what the process was doing, such as idle, BIND or authentication.
	tag, transaction, severity, state string
	// message is the record's text, and statement the one that an error is about.
	message, detail, statement string
}

type pgStatement struct {
	number            int
	text, transaction string
	// ids holds the claims of each statement in the text.
	ids [][]string
}

func newPostgres(_ *Format, _ record.Origin, clock *logtime.Parser) record.Parser {
	return &postgresParser{clock: clock, running: map[string]*pgStatement{}}
}

var postgresRow = lazyregexp.New(`^"?\d{4}-\d\d-\d\d [^,]*,.*,"?(DEBUG\d?|INFO|NOTICE|WARNING|ERROR|LOG|FATAL|PANIC)"?,"?[0-9A-Z]{5}"?,`)

func isPostgres(_ *Format, r record.Record) bool {
	if object, err := record.Object(r.Text); err == nil {
		return object.Get("error_severity").Exists() && record.First(object, "session_id", "backend_type").Exists()
	}
	return postgresRow().MatchString(r.Text)
}

func (p *postgresParser) read(text string) (pgRecord, error) {
	if strings.HasPrefix(text, "{") {
		object, err := record.Object(text)
		get := func(key string) string { return object.Get(key).String() }
		return pgRecord{
			time: get("timestamp"), user: get("user"), database: get("dbname"), session: get("session_id"), line: get("line_num"),
			tag: get("ps"), transaction: get("vxid"), severity: get("error_severity"), state: get("state_code"),
			message: get("message"), detail: get("detail"), statement: get("statement"),
		}, err
	}
	const columns = 22 // later versions add to them
	c, err := p.split(text, ',')
	if err != nil {
		return pgRecord{}, err
	}
	if len(c) < columns {
		return pgRecord{}, badRow(fmt.Sprintf("the row has %d cells, and PostgreSQL writes at least %d. Set log_destination to csvlog or jsonlog", len(c), columns))
	}
	return pgRecord{
		time: c[0], user: c[1], database: c[2], session: c[5], line: c[6], tag: c[7], transaction: c[9], severity: c[11], state: c[12],
		message: c[13], detail: c[14], statement: c[19],
	}, nil
}

var (
	// pgLogged matches what stands before a statement. With a duration, the statement has ended.
	pgLogged = lazyregexp.New(`^(duration: [\d.]+ ms  )?(?:statement|execute [^:]*): `)
	// pgEnded matches the messages that show a session's last statement to be over.
	pgEnded = lazyregexp.New(`^(?:duration: [\d.]+ ms(?:$|  parse |  bind )|disconnection: )`)
	// pgHousekeeping matches the other messages of a session that report no act.
	pgHousekeeping = lazyregexp.New(`^(?:(?:replication )?connection (?:received|authenticated|authorized|ready)|duration: [\d.]+ ms  plan:|` +
		`temporary file: |process \d+ |could not (?:receive|send) data |unexpected EOF |standby "|starting logical decoding |` +
		`logical decoding found |(?:acquired|released) (?:physical|logical) replication slot |terminating walsender |using stale statistics )`)

	errPostgresMessage = errors.New("the message is of a kind that acrec does not know. If it is not English, set lc_messages = 'C'")
)

func (p *postgresParser) Parse(r record.Record, e *record.Entry) error {
	pg, err := p.read(r.Text)
	if err != nil {
		return err
	}
	var timeErr error
	e.Time, timeErr = p.clock.Parse(pg.time)
	return cmp.Or(p.interpret(&pg, e), timeErr)
}

func (p *postgresParser) interpret(pg *pgRecord, e *record.Entry) error {
	if slices.Contains([]string{"ERROR", "FATAL", "PANIC"}, pg.severity) {
		return p.failure(pg, e)
	}
	if match := pgLogged().FindStringSubmatch(pg.message); match != nil {
		p.conclude(pg.session, event.OK, e)
		text := pg.message[len(match[0]):]
		err := p.statement(pg, text, match[1] != "", e)
		if isPrepared := strings.Contains(match[0], "execute "); err == nil && isPrepared && mayHideStatement(text) {
			return errors.New(`the prepared statement's name may hold ": ", so it is not clear where its text begins; pgAudit logs its tables`)
		}
		return err
	}
	if entry, ok := strings.CutPrefix(pg.message, "AUDIT: "); ok {
		return p.pgAudit(pg, entry, e)
	}
	if command, ok := strings.CutPrefix(pg.message, "received replication command: "); ok {
		verb, _, _ := strings.Cut(command, " ")
		e.Add(pg.claim(sqltext.Act{Verb: strings.ToLower(verb)}, event.OK))
		return nil
	}
	isRemark := slices.Contains([]string{"DEBUG", "INFO", "NOTICE", "WARNING"}, strings.TrimRight(pg.severity, "12345"))
	switch {
	case pg.message == "":
		return errors.New("the record has no message")
	case pgEnded().MatchString(pg.message):
		p.conclude(pg.session, event.OK, e)
	case isRemark, pgHousekeeping().MatchString(pg.message):
	case pg.severity != "LOG":
		return errPostgresMessage
	case pg.user == "": // the server's own: checkpoints, autovacuum, start-up
	case pg.statement != "": // a by-product of a statement, such as RAISE LOG
	default:
		return errPostgresMessage
	}
	return nil
}

// pgLaterStart matches a ": " at which a prepared statement's text could also begin.
var pgLaterStart = lazyregexp.New(`(?i): [\s;]*(?:[(]|--|/[*]|(?:select|with|table|insert|update|delete|merge|copy|truncate|create|alter|drop|grant|do|explain|declare)\b)`)

// mayHideStatement reports whether the text after a later ": " names other tables. A client
// chooses the name in "execute NAME: TEXT", and can make it "a: select 1 --".
func mayHideStatement(text string) bool {
	const mostStarts = 20
	starts := pgLaterStart().FindAllStringIndex(text, mostStarts)
	if len(starts) == 0 {
		return false
	}
	seen, _ := sqltext.Statements(text, "")
	acts := slices.Concat(seen...)
	isNew := func(act sqltext.Act) bool { return act.Object != "" && !slices.Contains(acts, act) }
	return len(starts) == mostStarts || slices.ContainsFunc(starts, func(start []int) bool {
		other, err := sqltext.Statements(text[start[0]+len(": "):], "")
		return err == nil && slices.ContainsFunc(slices.Concat(other...), isNew)
	})
}

// claim takes the database for the target of an act that names nothing.
func (pg *pgRecord) claim(act sqltext.Act, outcome event.Outcome) event.Claim {
	return event.Claim{Actor: pg.user, Action: "sql-" + act.Verb, Target: cmp.Or(act.Object, pg.database), Outcome: outcome}
}

func (p *postgresParser) statement(pg *pgRecord, text string, ended bool, e *record.Entry) error {
	statements, err := sqltext.Statements(text, strings.TrimPrefix(pg.detail, "prepare: "))
	if ended || pg.session == "" {
		for _, act := range slices.Concat(statements...) {
			e.Add(pg.claim(act, event.OK))
		}
		return err
	}
	p.count++
	s := &pgStatement{number: p.count, text: text, transaction: pg.transaction}
	for _, acts := range statements {
		var ids []string
		for _, act := range acts {
			c := pg.claim(act, event.Unknown)
			c.ID = pg.session + "-" + pg.line + "/" + strconv.Itoa(len(e.Claims))
			ids = append(ids, c.ID)
			e.Add(c)
		}
		s.ids = append(s.ids, ids)
	}
	p.running[pg.session] = s
	// A session's end is logged only under log_disconnections, so the old ones must be let go.
	const mostSessions = 10_000
	if len(p.running) > 2*mostSessions {
		p.concludeUpTo(p.count-mostSessions, e)
	}
	return err
}

// conclude gives a session's running statement its outcome. If one of several
// statements failed, those before the last may have run and returned their rows.
func (p *postgresParser) conclude(session string, outcome event.Outcome, e *record.Entry) {
	s := p.running[session]
	if s == nil {
		return
	}
	delete(p.running, session)
	if outcome != event.OK {
		s.ids = s.ids[max(0, len(s.ids)-1):]
	}
	for _, id := range slices.Concat(s.ids...) {
		e.Add(event.Claim{ID: id, Result: true, Outcome: outcome})
	}
}

func (p *postgresParser) concludeUpTo(number int, e *record.Entry) {
	byAge := func(a, b string) int { return p.running[a].number - p.running[b].number }
	for _, session := range slices.SortedFunc(maps.Keys(p.running), byAge) {
		if p.running[session].number <= number {
			p.conclude(session, event.OK, e)
		}
	}
}

func (p *postgresParser) Finish(e *record.Entry) error {
	p.concludeUpTo(p.count, e)
	return nil
}

func (p *postgresParser) failure(pg *pgRecord, e *record.Entry) error {
	const noPrivilege, notAuthorised, syntaxError = "42501", "28", "42601"
	outcome := event.Failed
	if pg.state == noPrivilege || strings.HasPrefix(pg.state, notAuthorised) {
		outcome = event.Denied
	}
	if s := p.running[pg.session]; s != nil && s.failedWith(pg) {
		p.conclude(pg.session, outcome, e)
		return nil
	}
	p.conclude(pg.session, event.OK, e)
	if pg.statement == "" {
		if pgLogged().MatchString(pg.message) {
			return errPostgresMessage
		}
		if outcome == event.Denied && pg.severity == "FATAL" {
			e.Add(pg.claim(sqltext.Act{Verb: "connect"}, outcome))
		}
		return nil
	}
	if pg.state == syntaxError && pg.tag == "idle" {
		return nil // the text was never parsed, so none of it ran
	}
	// The statement was not logged as it began.
	statements, err := sqltext.Statements(pg.statement, "")
	for i, acts := range statements {
		for _, act := range acts {
			c := pg.claim(act, outcome)
			if i < len(statements)-1 {
				c.Outcome = event.Unknown
			}
			e.Add(c)
		}
	}
	if len(statements) > 1 {
		return err
	}
	return nil
}

// failedWith reports whether an error is this statement's. One while parsing or
// binding is the next statement's, even if its text is the same.
func (s *pgStatement) failedWith(pg *pgRecord) bool {
	if pg.tag == "PARSE" || pg.tag == "BIND" {
		return false
	}
	if pg.statement == "" {
		return pg.severity == "ERROR" && pg.transaction == s.transaction
	}
	return pg.statement == s.text
}

// pgAudit reads an entry of that extension, which is itself CSV. It is logged
// once the server has checked the privileges.
func (p *postgresParser) pgAudit(pg *pgRecord, entry string, e *record.Entry) error {
	const command, object, statement = 4, 6, 7
	cells, err := p.split(entry, ',')
	if err != nil || len(cells) <= statement {
		return errors.New("the pgAudit entry is cut short")
	}
	acts := []sqltext.Act{{Verb: strings.ReplaceAll(strings.ToLower(cells[command]), " ", "-"), Object: cells[object]}}
	if cells[object] == "" { // as it is without pgaudit.log_relation
		var statements [][]sqltext.Act
		statements, err = sqltext.Statements(cells[statement], "")
		if acts = slices.Concat(statements...); strings.HasPrefix(strings.ToLower(cells[statement]), "prepare ") && cells[command] != "PREPARE" {
			err = errors.New("the pgAudit entry names no table; set pgaudit.log_relation")
		}
	}
	for _, act := range acts {
		e.Add(pg.claim(act, event.OK))
	}
	return err
}
