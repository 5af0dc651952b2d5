package deliver

import (
	"crypto/sha256"
	"fmt"
	"net"
	"path"
	"strconv"
	"time"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
)

// severities gives OpenTelemetry's number and word for each type of notice.
var severities = map[compliance.NoticeType]struct {
	number uint64
	word   string
}{
	compliance.NoticeFinding:   {17, "ERROR"},
	compliance.NoticeGap:       {13, "WARN"},
	compliance.NoticeWithdrawn: {9, "INFO"},
}

// logRecord encodes a LogRecord. An attribute has the name from OpenTelemetry's
// semantic conventions where there is one, and otherwise starts with "acrec.".
func logRecord(n *compliance.Notice, now time.Time) proto {
	severity := severities[n.Type]
	record := proto{}.
		fixed64(recordTime, uint64(n.Time)).
		fixed64(recordObservedTime, uint64(now.UnixNano())).
		varint(recordSeverityNumber, severity.number).
		text(recordSeverityText, severity.word).
		bytes(recordBody, anyValue(render.Text(n.String()))).
		text(recordEventName, "acrec."+string(n.Type))
	add := func(name string, value any) { record = record.attribute(recordAttributes, name, value) }
	add("log.record.uid", uid(n))
	add("acrec.type", string(n.Type))
	add("acrec.run", n.Run())
	add("acrec.case", n.Case())
	if n.Finding != nil {
		describeFinding(n.Finding, add)
	} else {
		add("acrec.gap.kind", string(n.Gap.Kind))
	}
	return record
}

func describeFinding(f *compliance.Finding, add func(name string, value any)) {
	add("security_rule.name", string(f.Rule))
	add("acrec.finding.id", f.ID)
	add("acrec.target", f.Target)
	add("acrec.outcome", f.Outcome.String())
	add("acrec.role", string(f.Role))
	add("acrec.role_name", f.RoleName)
	add("process.pid", int(f.Process.PID))
	add("process.command_args", f.Process.Argv)
	if f.Process.Program != "" {
		add("process.executable.path", f.Process.Program)
		add("process.executable.name", path.Base(f.Process.Program))
	}
	host, port, err := net.SplitHostPort(f.Target)
	switch {
	case f.Rule == compliance.Network && err == nil:
		number, _ := strconv.Atoi(port) // a socket's name may hold a colon, and has no port
		add("server.address", host)
		add("server.port", number)
	case f.Rule == compliance.Network:
		add("server.address", f.Target)
	case path.IsAbs(f.Target):
		add("file.path", f.Target)
	}
}

// uid is the same whenever the same notice is sent, so that a receiver can drop a repeat.
func uid(n *compliance.Notice) string {
	about := ""
	if n.Finding != nil {
		about = n.Finding.ID
	} else {
		about = string(n.Gap.Kind) + " " + n.Gap.Reason
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %q %s %s", n.Type, n.Time, n.Host, n.Run(), about))
	return fmt.Sprintf("%x", sum[:16])
}
