package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/attest"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

const runtimeTrace = "runtime-trace"

type attestCommand struct {
	app       *app
	predicate string
	by        policyFlags
	out       output
}

func newAttest(a *app) *cobra.Command {
	c := attestCommand{app: a}
	cmd := &cobra.Command{
		Use:   "attest [RUN]",
		Short: "Sign a statement of how a run made its outputs",
		Long: `Print a DSSE envelope with an in-toto statement about the last run, or the one named: SLSA provenance v1
of what "record --artifact" hashed, or a runtime trace with a policy's verdict. Your own key signs it.

Exit status: 0 signed, whatever the verdict; 1 no provenance, as the command failed; 2 bad usage or input;
3 the run is not whole.`,
		Example: `  acrec record --artifact 'dist/*' -- make
  acrec attest -o dist.intoto.jsonl
  acrec key --pem > acrec.pub`,
		Args: cobra.MaximumNArgs(1),
	}
	wordFlag(cmd, &c.predicate, "predicate", "`kind` of statement: provenance (the default) or "+runtimeTrace, []string{"provenance", runtimeTrace})
	cmd.Flags().StringVarP(&c.out.path, "output", "o", "", "write to this `file`")
	c.by.bind(cmd)
	return a.onRuns(cmd, selection.Last, c.run)
}

func (c *attestCommand) run(chosen selection.Chosen) error {
	switch n := len(chosen.Runs); {
	case n == 0 || chosen.Missing != "":
		return exitWith(status.Inconclusive)
	case n > 1:
		return fmt.Errorf("a statement is about one run, and %d are chosen; name one", n)
	}
	run := chosen.Runs[0]
	statement, err := c.statement(run)
	if refusal, ok := errors.AsType[*attest.Refusal](err); ok {
		say("run %s is not attested: %s", run.Start.ID, refusal.Reason)
		return exitWith(refusal.Status)
	} else if err != nil {
		return fmt.Errorf("run %s is not attested: %w", run.Start.ID, err)
	}
	site, err := c.app.site()
	if err != nil {
		return err
	}
	key, err := site.Key()
	if err != nil {
		return err
	}
	var payload bytes.Buffer
	if err := render.JSONLine(&payload, statement); err != nil {
		return err
	}
	err = c.out.write(func(w io.Writer) error {
		return json.NewEncoder(w).Encode(key.Envelope(attest.PayloadType, bytes.TrimSpace(payload.Bytes())))
	})
	if err == nil {
		describeAttested(&run, statement, key.Public())
	}
	return err
}

func (c *attestCommand) statement(run event.Run) (attest.Statement, error) {
	if c.predicate != runtimeTrace {
		if c.by != (policyFlags{}) {
			return attest.Statement{}, errors.New("--policy and --as-of need --predicate " + runtimeTrace + ": provenance holds no verdict")
		}
		return attest.Provenance(run)
	}
	opts, err := c.by.options(c.app)
	if err != nil {
		return attest.Statement{}, err
	}
	statement, verdict, err := attest.RuntimeTrace(run, opts, recorder.Version())
	if err == nil {
		say("the policy's verdict is %s", verdict)
	}
	return statement, err
}

func describeAttested(run *event.Run, statement attest.Statement, key token.PublicKey) {
	var unhashed []string
	for _, reason := range slices.Sorted(maps.Keys(statement.Unhashed)) {
		unhashed = append(unhashed, fmt.Sprintf("%d %s", statement.Unhashed[reason], reason))
	}
	if unhashed != nil {
		say("inputs that are listed with no digest: %s", strings.Join(unhashed, ", "))
	}
	say("attested run %s, with %s; signed by your key %s (`acrec key --pem`)", run.Start.ID, render.Count(len(statement.Subject), "subject"), key)
	switch {
	case run.Signer == string(key):
	case run.Start.Daemon != nil:
		say("the daemon's key %s sealed the run, and is named in the statement; it signs no statement", run.Signer)
	default:
		say("another key, %s, sealed the run, and is named in the statement", run.Signer)
	}
}
