package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

func newImport(a *app) *cobra.Command {
	var out output
	var trusted []string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Add the runs in exports or run files to the store",
		Long: `Check each run against its seal and add it to the store, unless it is there already.
A damaged run is left out, and the command exits 3. The store's results are then inconclusive
until a whole copy is imported. Importing a run does not trust it: to pass, its signer must
still be accepted with --trust or in acrec.yaml.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			trust, err := site.Trust(trusted)
			if err != nil {
				return err
			}
			result, err := site.Store.Import(paths...)
			if err != nil {
				return err
			}
			warnOfSigners(slices.Concat(result.Added, result.Present), trust)
			return reportImport(&out, result)
		},
	}
	cmd.Flags().StringArrayVar(&trusted, "trust", nil, "do not warn of runs sealed by this public `key`, or by the keys in this file; \"any\" warns of none")
	out.bind(cmd, "table", "json")
	return cmd
}

func warnOfSigners(seals []*archive.Seal, trust token.Trust) {
	warned := map[token.PublicKey]bool{}
	for _, seal := range seals {
		if !trust(seal.Signer, seal.Start.Host) && !warned[seal.Signer] {
			warned[seal.Signer] = true
			say("the runs of %s are inconclusive until you trust their signer: list %s under trust: in acrec.yaml", seal.Start.Host, seal.Signer)
		}
	}
}

func reportImport(out *output, result store.Imported) error {
	answer := status.Pass
	for _, damage := range result.Damage {
		say("%v", damage)
		answer = status.Inconclusive
	}
	if answer != status.Pass {
		say("until a whole copy is imported, the store lists a damaged run for what is missing; `acrec verify` names it")
	}
	data := importedRuns{Status: answer, Imported: sealedIDs(result.Added), Present: sealedIDs(result.Present)}
	line := fmt.Sprintf("imported %s; %d already in the store", render.Count(len(result.Added), "run"), len(result.Present))
	return cmp.Or(out.print(linesDocument(data, line)), exitWith(answer))
}

func sealedIDs(seals []*archive.Seal) (ids []string) {
	for _, seal := range seals {
		ids = append(ids, seal.Start.ID)
	}
	return ids
}

type importedRuns struct {
	// Imported holds the ids of the new runs, and Present of those that the store had already.
	Imported []string      `json:"imported"`
	Present  []string      `json:"present"`
	Status   status.Status `json:"status"`
}
