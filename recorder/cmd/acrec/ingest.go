package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

func newIngest(a *app) *cobra.Command {
	var opts recorder.Options
	var zone, show string
	cmd := &cobra.Command{
		Use:   "ingest --audit-log FORMAT:GLOB...",
		Short: "Make a run from existing logs alone",
		Long: `Make a run from existing logs, reading every matching file from its start. A policy's
actors section can judge such a run; a section that needs the kernel is inconclusive on it.

Exits 3 if a log is missing, cannot be opened, or is of no format that can be read.
FORMAT is one of your own in acrec.yaml, or one of these:

  ` + formatList(),
		Example: `  acrec ingest --audit-log 'access:/var/log/nginx/access.log*'
  kubectl logs api | acrec ingest --audit-log jsonl:-`,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if show != "" {
				return showFormat(show)
			}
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
	flags.StringVar(&show, "show-format", "", "print the built-in format with this `name`, to copy and change")
	return cmd
}

func formatList() string {
	const perLine = 9
	var lines []string
	for names := range slices.Chunk(auditlog.FormatNames(), perLine) {
		lines = append(lines, strings.Join(names, ", "))
	}
	return strings.Join(lines, ",\n  ")
}

func showFormat(name string) error {
	text, err := auditlog.ShowFormat(name)
	if err == nil {
		_, err = fmt.Print(text)
	}
	return err
}

func ingest(a *app, opts recorder.Options) error {
	tally := logTally{remarks: remarks{say: say}}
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
		t.missing = t.missing || e.Note.Log.Format == auditlog.UnknownFormat
		t.records, t.unknown = t.records+e.Note.Log.Records, t.unknown+e.Note.Log.Unknown
	case e.Note != nil:
		t.remarks.Publish(e)
	case e.Gap != nil && e.Gap.Kind != event.GapNoMonitor:
		t.missing = t.missing || e.Gap.Kind == event.GapLogMissing
		t.remarks.Publish(e)
	}
}
