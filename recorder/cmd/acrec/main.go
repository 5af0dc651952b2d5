// Command acrec records what a program really did, and holds that against what
// it was allowed to do and what it said it did.
//
// Each verb is one file, which parses flags, calls one function and renders the result.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

// verbs are acrec's commands, and projections those of `acrec project`.
var verbs, projections []func(*app) *cobra.Command

// app is what all commands share.
type app struct {
	storeDir string
	// site looks up the project, and seals any run that a crash left behind.
	site func() (*recorder.Site, error)
}

func main() {
	delayCollection()
	cmd, err := newRoot().ExecuteC()
	reading.stop()
	os.Exit(exitCode(cmd, err))
}

func newRoot() *cobra.Command {
	a := new(app)
	a.site = sync.OnceValues(a.openSite)
	root := &cobra.Command{
		Use:   "acrec",
		Short: "Record what a program really did, and judge it",
		Long: `acrec records what a program really did, and holds that against what it was allowed
to do and what it said it did.

Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.`,
		Example: `  acrec record -- make test
  acrec replay last
  acrec project compliance`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&a.storeDir, "store", "", "`folder` of runs (default $ACREC_STORE, else one for this project under $XDG_STATE_HOME/acrec)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	for _, verb := range verbs {
		root.AddCommand(verb(a))
	}
	root.AddCommand(group("project", "Fold recorded events into an answer", a, projections...))
	return root
}

// group makes a command that only holds others. Left to itself, cobra would
// answer a misspelt one with help and exit status 0, which reads as a pass.
func group(name, short string, a *app, members ...func(*app) *cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, member := range cmd.Commands() {
			names = append(names, member.Name())
		}
		if len(args) == 0 {
			return fmt.Errorf("`acrec %s` needs one of: %s", name, strings.Join(names, ", "))
		}
		return fmt.Errorf("unknown command %q for `acrec %s` (use %s)", args[0], name, strings.Join(names, ", "))
	}
	for _, member := range members {
		cmd.AddCommand(member(a))
	}
	return cmd
}

func (a *app) openSite() (*recorder.Site, error) {
	site, err := recorder.OpenSite(a.storeDir)
	if err != nil {
		return nil, err
	}
	ids, err := site.Recover()
	for _, id := range ids {
		say("run %s was interrupted; what it had stored is now sealed", id)
	}
	if err != nil {
		say("%v", err)
	}
	return site, nil
}

// say writes a diagnostic to stderr. Its arguments may hold recorded text.
func say(format string, args ...any) {
	reading.stop()
	fmt.Fprintln(os.Stderr, "acrec: "+render.Text(fmt.Sprintf(format, args...)))
}

// An exit ends the program with a status, after all has been said.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// exitWith is what a command returns when it has printed a judgement.
func exitWith(s status.Status) error { return exit(s.ExitCode()) }

const (
	exitBadInput = 2
	// exitRecordFailed takes exitBadInput's place for `record`, whose command may well exit 2.
	exitRecordFailed = 125
)

func exitCode(cmd *cobra.Command, err error) int {
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	for line := range strings.Lines(err.Error()) {
		if strings.TrimSpace(line) != "" {
			say("%s", strings.TrimSpace(line))
		}
	}
	if cmd.Name() == "record" {
		return exitRecordFailed
	}
	return exitBadInput
}
