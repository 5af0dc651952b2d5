package main

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/acrec/acrec/fixtures/promises"
	"github.com/acrec/acrec/fixtures/reference"
)

func TestPromisedCommands(t *testing.T) {
	promises.Keep(t, "commands.txt", commandsAndFlags(newRoot("linux")))
}

func TestPromisedJSONFields(t *testing.T) {
	promises.Keep(t, "json.txt", reference.JSONFields(jsonChapters))
}

func commandsAndFlags(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		lines = append(lines, cmd.CommandPath()+" --"+f.Name)
		if f.Shorthand != "" {
			lines = append(lines, cmd.CommandPath()+" -"+f.Shorthand)
		}
	})
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			lines = append(lines, commandsAndFlags(sub)...)
		}
	}
	return lines
}
