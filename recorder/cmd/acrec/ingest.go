package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

func newIngest(a *app) *cobra.Command {
	var opts recorder.Options
	var zone string
	cmd := &cobra.Command{
		Use:   "ingest --audit-log FORMAT:GLOB...",
		Short: "Make a run from existing logs alone",
		Long: `Make a run from existing logs, reading every matching file from its start. A policy's
actors section can judge such a run; a section that needs the kernel is inconclusive on it.

FORMAT is jsonl, logfmt, csv, access, k8s-audit, claude-code, codex, gemini-cli, auto, or one
of your own in acrec.yaml. Exits 3 if a log is missing or cannot be opened.`,
		Example: `  acrec ingest --audit-log 'access:/var/log/nginx/access.log*'
  kubectl logs api | acrec ingest --audit-log jsonl:-`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if len(args) > 0 || len(opts.AuditLogs) == 0 {
				return errors.New("name each log with --audit-log FORMAT:GLOB, and quote the glob: --audit-log 'auto:logs/*.log'")
			}
			if opts.Site, err = a.site(); err != nil {
				return err
			}
			opts.Site.Settings.Audit.Zone = cmp.Or(zone, opts.Site.Settings.Audit.Zone)
			return ingest(a, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.AuditLogs, "audit-log", nil, "read the logs `FORMAT:GLOB`; FORMAT:- reads stdin")
	flags.StringVar(&opts.Case, "case", "", "`name` of the run (default the logs)")
	labelsFlag(cmd, &opts.Labels, "label the run with `K=V`")
	flags.StringVar(&opts.Workspace, "workspace", "", "`folder` that relative targets are in (default the current one)")
	flags.StringVar(&zone, "zone", "", "time `zone` of times that name none (default this machine's)")
	return cmd
}

func ingest(a *app, opts recorder.Options) error {
	var tally logTally
	opts.Case, opts.Remarks = cmp.Or(opts.Case, "ingest "+strings.Join(opts.AuditLogs, " ")), &tally
	run, err := recorder.Ingest(opts, os.Stdin)
	if err != nil {
		return err
	}
	read := fmt.Sprintf("%s from %s", render.Count(tally.records, "record"), render.Count(len(tally.logs), "log"))
	if tally.unknown > 0 {
		read += fmt.Sprintf(", %d of unknown type passed over", tally.unknown)
	}
	say("recorded run %s: %s", run.Start.ID, read)
	say("next: `acrec project claims %s%s`, or `acrec project compliance %[1]s%[2]s`", run.Start.ID, a.storeArgument())
	if tally.missing {
		return exitWith(status.Inconclusive)
	}
	return nil
}

// A logTally counts what was read, and shows the first gaps as they come.
type logTally struct {
	remarks
	logs             map[string]bool
	records, unknown int64
	missing          bool
}

func (t *logTally) Publish(e *event.Event) {
	switch {
	case e.Note != nil && e.Note.Log != nil:
		if t.logs == nil {
			t.logs = map[string]bool{}
		}
		t.logs[e.Note.Log.Path] = true
		t.records, t.unknown = t.records+e.Note.Log.Records, t.unknown+e.Note.Log.Unknown
	case e.Gap != nil && e.Gap.Kind != event.GapNoMonitor:
		t.missing = t.missing || e.Gap.Kind == event.GapLogMissing
		t.remarks.Publish(e)
	}
}
