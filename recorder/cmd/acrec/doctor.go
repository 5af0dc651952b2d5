package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder/internal/doctor"
)

func newDoctor(a *app) *cobra.Command {
	var out output
	var dockerfile bool
	var engine sandbox.Engine
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what works on this machine, and how to mend the rest",
		Long: `Try each thing that acrec depends on. Exits 1 if a command could not be recorded here;
a missing extra, such as eBPF or a sandbox, is only reported.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if dockerfile {
				_, err := fmt.Print(sandbox.Dockerfile)
				return err
			}
			site, err := a.site()
			report := doctor.Examine(site, err, engine)
			return cmp.Or(out.write(func(w io.Writer) error { return writeDoctor(w, out.format(), report) }), exitWith(report.Status))
		},
	}
	cmd.Flags().BoolVar(&dockerfile, "dockerfile", false, "print the Dockerfile of the sandbox's image")
	oneOfFlag(cmd, &engine, "engine", "the sandbox `engine` to try", sandbox.Bubblewrap, sandbox.Podman, sandbox.Docker)
	out.bind(cmd, "table", "json")
	standsAlone(cmd, "dockerfile")
	return cmd
}

func writeDoctor(w io.Writer, format string, report doctor.Report) error {
	if format == "json" {
		return render.JSON(w, report)
	}
	var rows [][]string
	for _, check := range report.Checks {
		rows = append(rows, []string{check.Name, map[bool]string{true: "yes", false: "no"}[check.Works], check.Detail})
	}
	if err := render.Table(w, []string{"PART", "WORKS", "DETAIL"}, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n", report.Summary)
	return err
}
