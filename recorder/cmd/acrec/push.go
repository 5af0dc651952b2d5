package main

import (
	"cmp"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/acrec/acrec/recorder/internal/selection"
)

func newPush(a *app) *cobra.Command {
	var runs *choice
	var out output
	cmd := &cobra.Command{
		Use:   "push [RUNS] --hub nats://ADDRESS --creds FILE",
		Short: "Send runs to a hub",
		Long: `Send the hub what it lacks of each run, and any run that it acknowledged and has lost. It is safe to stop and to repeat.
Exits 2 if the hub refuses a run or cannot be reached, and 3 if a run is damaged or lost, or there is none.`,
		RunE: func(_ *cobra.Command, args []string) error { return push(runs, &out, args) },
	}
	runs = a.choice(cmd, selection.All)
	out.bind(cmd, "table", "json")
	return cmd
}

func push(runs *choice, out *output, args []string) error {
	site, err := runs.app.site()
	if err != nil {
		return err
	}
	if _, err := runs.hub.Connect(site); err != nil {
		return err
	}
	runs.Names = args // they are read from the store: the hub is where they go
	chosen, err := runs.choose(site)
	if err != nil {
		return err
	}
	result, err := runs.hub.Push(chosen, pushProgress)
	if err != nil {
		return err
	}
	err = out.print(linesDocument(result, result.String()))
	if result.Refused {
		return cmp.Or[error](err, exit(exitBadInput))
	}
	return cmp.Or(err, exitWith(result.Status))
}

// pushProgress draws a bar on a terminal, and elsewhere writes a line every few seconds.
func pushProgress(title string) (progress func(held, total uint64), done func()) {
	if terminal() == nil {
		said := time.Now()
		return func(held, total uint64) {
			if time.Since(said) > 3*time.Second {
				said = time.Now()
				say("pushing %s: %d of %d frames", title, held, total)
			}
		}, func() {}
	}
	bar := progressbar.NewOptions(100, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("pushing "+title),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	// A bar that cannot be drawn is no reason to stop.
	return func(held, total uint64) { _ = bar.Set(int(100 * held / total)) }, func() { _ = bar.Clear() }
}
