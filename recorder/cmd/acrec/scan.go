package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

type scanResult struct {
	Status status.Status `json:"status"`
	Files  []scan.Report `json:"files"`
}

func newScan(*app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "scan FILE...",
		Short: "Look for dangerous patterns in scripts, without running them",
		Long: `Look for dangerous patterns in shell, Python and Go files, without running them. Exits 1
if any file is unsafe, or cannot be parsed.

A clean scan proves nothing: it is a warning, and the sandbox is the boundary.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			result, err := scanFiles(names)
			if err != nil {
				return err
			}
			if err := out.write(func(w io.Writer) error { return result.write(w, out.format()) }); err != nil {
				return err
			}
			return exitWith(result.Status)
		},
	}
	out.bind(cmd, "table", "json", "sarif")
	return cmd
}

func scanFiles(names []string) (scanResult, error) {
	result := scanResult{Status: status.Pass}
	for _, name := range names {
		source, err := scan.ReadFile(name)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, scan.Source(name, source))
	}
	if slices.ContainsFunc(result.Files, func(r scan.Report) bool { return !r.Safe }) {
		result.Status = status.Fail
	}
	return result, nil
}

func (r scanResult) write(w io.Writer, format string) error {
	switch format {
	case "json":
		return render.JSON(w, r)
	case "sarif":
		return render.SARIF(w, r.analysis())
	}
	unsafe := 0
	for _, file := range r.Files {
		for _, p := range file.Patterns {
			writePattern(w, file.Path, p)
		}
		unsafe += min(len(file.Patterns), 1)
	}
	_, err := fmt.Fprintf(w, "%s scanned, %d unsafe\n", render.Count(len(r.Files), "file"), unsafe)
	return err
}

func writePattern(w io.Writer, file string, p scan.Pattern) {
	fmt.Fprintf(w, "%s:%d: %s: %s\n    %s\n", render.Text(file), p.Line, p.Kind, render.Text(p.Description), render.Text(p.Code))
}

func (r scanResult) analysis() render.Analysis {
	a := render.Analysis{Category: "scan", Version: recorder.Version(), Status: r.Status}
	for _, file := range r.Files {
		for _, p := range file.Patterns {
			a.Alerts = append(a.Alerts, render.Alert{
				Rule: string(p.Kind), ID: file.Path + ": " + p.Code, Level: render.Error, Message: p.Description, File: file.Path, Line: p.Line,
			})
		}
	}
	return a
}
