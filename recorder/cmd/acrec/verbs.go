package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/recorder"
)

// A verb makes one command.
type verb func(*app) *cobra.Command

// chapters lists every command, under its heading in `acrec --help`.
var chapters = []struct {
	heading string
	verbs   []verb
}{
	{"Record:", []verb{newInit, onLinux(newRecord), onLinux(newTest), newAddFix, onLinux(newMatrix), onLinux(newAdversarial), newIngest}},
	{"Judge:", []verb{newProject, newVerify, newScan, newPolicy}},
	{"Look into runs:", []verb{newRuns, newSearch, newReplay, newSummary, newExplain, newDiff, newLearn, newReport}},
	{"Keep and move runs:", []verb{newAttest, newExport, newImport, newPush, newHub, newPrune}},
	{"This machine:", []verb{newDoctor, onLinux(newDaemon), newKey, newVersion}},
}

// buildTools are hidden commands that a build tag adds.
var buildTools []verb

// onLinux makes a verb that runs programs say, before it does anything, that it cannot on another system.
func onLinux(v verb) verb {
	return func(a *app) *cobra.Command {
		cmd := v(a)
		if a.system != "linux" {
			cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
				return fmt.Errorf("recording needs Linux; run `%s` there, and bring its runs here with `acrec export` and `acrec import`", cmd.CommandPath())
			}
		}
		return cmd
	}
}

func newProject(a *app) *cobra.Command {
	cmd := group("project", "Get an answer from runs: compliance, claims, verdicts, fixes, matrix, flows or costs", a,
		newCompliance, newClaims, newVerdicts, newFixes, newProjectMatrix, newFlows, newCosts)
	for _, member := range cmd.Commands() {
		cmd.SuggestFor = append(cmd.SuggestFor, member.Name())
	}
	return cmd
}

func newRoot(system string) *cobra.Command {
	a := &app{system: system}
	a.site = sync.OnceValues(a.openSite)
	root := &cobra.Command{
		Use:   "acrec",
		Short: "Record what a program really did, and judge it",
		Long: `acrec records what a program really did, and compares that with what it was allowed
to do and what it said it did. Each recording is a run, which is signed and kept in a store.

Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.`,
		Example: `  acrec record -- make test
  acrec replay last
  acrec project compliance`,
		Version:       recorder.Version(),
		RunE:          showUsage,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("acrec {{.Version}}\n")
	root.Flags().Bool("version", false, "print acrec's version") // or cobra would take -v too
	root.PersistentFlags().StringVar(&a.storeDir, "store", "", "`folder` of runs (default $ACREC_STORE, else one for this project under $XDG_STATE_HOME/acrec)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	addVerbs(root, a)
	addCobrasOwn(root)
	singleValues(root)
	return root
}

func addVerbs(root *cobra.Command, a *app) {
	cobra.EnableCommandSorting = false
	for _, chapter := range chapters {
		root.AddGroup(&cobra.Group{ID: chapter.heading, Title: chapter.heading})
		for _, verb := range chapter.verbs {
			cmd := verb(a)
			cmd.GroupID = chapter.heading
			root.AddCommand(cmd)
		}
	}
	for _, verb := range buildTools {
		root.AddCommand(verb(a))
	}
}

// addCobrasOwn adds `completion` and `help`, which as they come exit 0 on any mistake.
func addCobrasOwn(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.RunE = cobra.ArbitraryArgs, needMember
		case "help":
			cmd.Args = namesCommand
		}
	}
}

func showUsage(root *cobra.Command, _ []string) error {
	root.PrintErr(root.UsageString())
	return exit(exitBadInput)
}

func namesCommand(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("unknown command %q for `%s`", rest[0], cmd.CommandPath())
	}
	return err
}

// group makes a command that only holds others.
func group(name, short string, a *app, members ...verb) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: needMember, FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
	for _, member := range members {
		cmd.AddCommand(member(a))
	}
	return cmd
}

// needMember runs when a group is given none of its commands. Left to itself,
// cobra would answer a misspelt one with help and exit status 0, which reads as a pass.
func needMember(group *cobra.Command, args []string) error {
	var names []string
	for _, member := range group.Commands() {
		names = append(names, member.Name())
	}
	if len(args) == 0 {
		return fmt.Errorf("`%s` needs one of: %s", group.CommandPath(), strings.Join(names, ", "))
	}
	return fmt.Errorf("unknown command %q for `%s` (use %s)", args[0], group.CommandPath(), strings.Join(names, ", "))
}
