//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/acrec/acrec/recorder"
)

// The Makefile builds acrec once with this command, whose library the shipped binary need not carry.
func init() { buildTools = append(buildTools, newManpages) }

func newManpages(*app) *cobra.Command {
	return &cobra.Command{
		Use:    "manpages DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "acrec " + recorder.Version()}, args[0])
		},
	}
}
