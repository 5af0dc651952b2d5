package auditlog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// The columns of PostgreSQL's csvlog, which has no header.
const (
	pgTime     = 0
	pgUser     = 1
	pgDatabase = 2
	pgCommand  = 7
	pgSeverity = 11
	pgState    = 12
	pgMessage  = 13
	pgColumns  = 22 // later versions add to them
)

// The cells of a pgAudit message, which is itself CSV.
const (
	pgAuditCommand = 4
	pgAuditObject  = 6
)

var postgresRow = lazyPattern(`^"?\d{4}-\d\d-\d\d [^,]*,.*,"?(DEBUG\d?|INFO|NOTICE|WARNING|ERROR|LOG|FATAL|PANIC)"?,"?[0-9A-Z]{5}"?,`)

func isPostgres(record string) bool { return postgresRow().MatchString(record) }

// parsePostgres keeps who did what to which object, and never the statement.
func (p *csvParser) parsePostgres(cells []string, e *entry) (err error) {
	if len(cells) < pgColumns {
		return fmt.Errorf("the row has %d cells, and PostgreSQL writes at least %d", len(cells), pgColumns)
	}
	command, target := cells[pgCommand], cells[pgDatabase]
	if message, ok := strings.CutPrefix(cells[pgMessage], "AUDIT: "); ok {
		if audit, _ := p.split(message, ','); len(audit) > pgAuditObject {
			command, target = audit[pgAuditCommand], cmp.Or(audit[pgAuditObject], target)
		}
	}
	// The target is no file, whatever the command is called.
	e.add(event.Claim{
		Actor: cells[pgUser], Action: "sql-" + strings.ReplaceAll(strings.ToLower(cmp.Or(command, "log")), " ", "-"), Target: target,
		Outcome: postgresOutcome(cells[pgSeverity], cells[pgState]),
	})
	e.time, err = p.parseTime(cells[pgTime])
	return err
}

func postgresOutcome(severity, state string) event.Outcome {
	switch {
	case state == "42501" || strings.HasPrefix(state, "28"): // no privilege; not authorised
		return event.Denied
	case oneOf(severity, "ERROR FATAL PANIC"):
		return event.Failed
	}
	return event.OK
}
