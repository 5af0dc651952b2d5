package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/acrec/acrec/bus/export"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

func newExport(a *app) *cobra.Command {
	out := output{perm: 0o600}
	cmd := &cobra.Command{
		Use:   "export [RUNS] --output FILE",
		Short: "Pack runs into one portable file",
		Long: `Pack runs, with their seals, into one file that import, replay and every project command read.
Exits 3 and writes nothing if there is no run, or if one is damaged or still being
recorded, since the rest could pass without it.`,
		Example: `  acrec export --output shard-1.acrec
  acrec project verdicts shard-*.acrec --trust keys.txt`,
	}
	cmd.Flags().StringVarP(&out.path, "output", "o", "", "the `file` to write, or - for stdout")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if out.path == "" || (out.path == "-" && term.IsTerminal(int(os.Stdout.Fd()))) {
			return errors.New("name the file to write with --output FILE")
		}
		return nil
	}
	return a.onRuns(cmd, selection.Current, func(chosen selection.Chosen) error {
		files, err := transfer.Exportable(chosen, say)
		if len(files) == 0 {
			say("nothing was exported")
			return cmp.Or(err, exitWith(status.Inconclusive))
		}
		if err := out.write(func(w io.Writer) error { return export.Write(w, files) }); err != nil {
			return err
		}
		say("exported %s to %s", render.Count(len(files), "run"), out.path)
		return nil
	})
}
