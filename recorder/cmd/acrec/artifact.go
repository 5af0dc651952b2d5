package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/producers/digests"
	"github.com/acrec/acrec/producers/sysmon"
)

func (r *record) artifactFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&r.opts.Artifacts, "artifact", nil, "record digests of the outputs that match this `glob`, and of the files and programs that went into them")
}

func (r *record) checkArtifacts() error {
	for _, glob := range r.opts.Artifacts {
		if err := digests.CheckPattern(glob); err != nil {
			return err
		}
		if r.opts.Monitor == sysmon.None {
			return errors.New("--artifact needs a monitor, to see what the command reads and writes; leave out --monitor")
		}
	}
	return nil
}
