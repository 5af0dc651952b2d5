package carry_test

import (
	"flag"
	"path"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
)

var seeds = flag.Int("seeds", 20, "the number of runs to make up for each kind of log")

const logPath = "/w/audit.log"

func runs(pid int32, file string, args ...string) events {
	e := sample.Exec(pid, file, append([]string{path.Base(file)}, args...)...)
	e.Exec.Cwd = "/w"
	return events{e}
}

func starts(parent, pid int32, file string, args ...string) events {
	return append(events{sample.Fork(parent, pid)}, runs(pid, file, args...)...)
}

func exits(pid int32) events               { return events{sample.Exit(pid, 0)} }
func reads(pid int32, file string) events  { return events{sample.Open(pid, event.Read, file, 0)} }
func writes(pid int32, file string) events { return does(pid, event.OpCreate, file, "") }

func does(pid int32, op event.Op, file, to string) events {
	e := sample.Open(pid, event.Write, file, 0)
	e.Op, e.To = op, to
	return events{e}
}

func moves(pid int32, folder, to string) events {
	moved := does(pid, event.OpRename, folder, to)
	moved[0].Flags = event.Folder
	return moved
}

func confines(pid int32, mechanism string) events {
	return events{{
		Source: event.SourceKernel, Kind: event.KindPrivilege, PID: pid, Op: event.OpSandbox, Outcome: event.OK,
		Detail: event.Detail{Privilege: &event.Privilege{Call: "prctl", Mechanisms: []string{mechanism}}},
	}}
}

func describesLog(format string) events {
	e := event.NewNote(event.SourceApp, "audit-log", "")
	e.Note.Log = &event.LogFile{Path: logPath, Spec: format + ":" + logPath, Format: format, Agent: format == "codex", Records: 1, Window: 2 * time.Second}
	return events{*e}
}

func logs(c event.Claim) events {
	c.Log = logPath
	return events{{Source: event.SourceApp, Kind: event.KindClaim, Detail: event.Detail{Claim: &c}}}
}
