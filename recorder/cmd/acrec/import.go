package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/export"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// An importing is the adding of some files' runs to the store.
type importing struct {
	Status   status.Status `json:"status"`
	Imported []string      `json:"imported"`
	Present  []string      `json:"present"`

	store  *store.Store
	trust  token.Trust
	warned map[token.PublicKey]bool
}

func newImport(a *app) *cobra.Command {
	var out output
	var trusted []string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Add the runs in exports or run files to the store",
		Long: `Check each run against its seal and add it to the store, unless it is there already.
A damaged run is left out, and the command exits 3. To import a run is not to trust it:
whatever reads it still asks who sealed it.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			i := importing{Status: status.Pass, store: site.Store, warned: map[token.PublicKey]bool{}}
			if i.trust, err = site.Trust(trusted); err != nil {
				return err
			}
			for _, path := range paths {
				if err := i.file(path); err != nil {
					return err
				}
			}
			if err := out.write(func(w io.Writer) error { return i.write(w, out.format()) }); err != nil {
				return err
			}
			return exitWith(i.Status)
		},
	}
	cmd.Flags().StringArrayVar(&trusted, "trust", nil, "do not warn of runs sealed by this public `key`, by those in a file, or by any")
	out.bind(cmd, "table", "json")
	return cmd
}

func (i *importing) file(path string) error {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name exports or run files", path)
	}
	files, err := export.Open(path)
	if err != nil {
		i.refuse("%s: %v", path, err)
	}
	for n, file := range files {
		if seal, err := file.Verify(); err != nil {
			i.refuse("%s: run %d of %d is damaged, and was not imported: %v", path, n+1, len(files), err)
		} else if err := i.add(file, seal); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (i *importing) refuse(format string, args ...any) {
	say(format, args...)
	i.Status = status.Inconclusive
}

func (i *importing) add(file *archive.File, seal *archive.Seal) error {
	added, err := i.store.Add(file)
	switch {
	case err != nil:
		return err
	case added:
		i.Imported = append(i.Imported, seal.Start.ID)
	default:
		i.Present = append(i.Present, seal.Start.ID)
	}
	if !i.trust(seal.Signer, seal.Start.Host) && !i.warned[seal.Signer] {
		i.warned[seal.Signer] = true
		say("the runs of %s are inconclusive until you trust their signer: list %s under trust: in acrec.yaml", seal.Start.Host, seal.Signer)
	}
	return nil
}

func (i *importing) write(w io.Writer, format string) error {
	if format == "json" {
		return render.JSON(w, i)
	}
	_, err := fmt.Fprintf(w, "imported %s; %d already in the store\n", render.Count(len(i.Imported), "run"), len(i.Present))
	return err
}
