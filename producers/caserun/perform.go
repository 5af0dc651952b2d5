package caserun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/caserun/internal/witness"
)

// record prepares the case, runs it and seals the run. A case that could not be
// prepared is recorded too, as one that never started.
func (r *run) record(ctx context.Context) (event.Run, error) {
	prepareErr := r.prepare(ctx)
	r.options.Argv, r.options.Env = r.command.Argv, slices.Concat(r.command.Env, r.secrets)
	rec, err := r.Recorder.Begin(r.options)
	if err != nil {
		return event.Run{}, err
	}
	r.recording = rec
	described := r.describe(rec.Header().Home)
	rec.Publish(&event.Event{Source: event.SourceRunner, Kind: event.KindCase, Detail: event.Detail{Case: described}})
	end, err := r.observe(ctx, rec, described.Expect, prepareErr)
	if err = cmp.Or(err, r.checkMarker()); err != nil {
		publish(rec, event.Trouble{Reason: err.Error()})
	}
	if r.agent != nil {
		r.reportAgent(rec, end)
	}
	if r.witness != nil {
		for _, visit := range r.witness.Close() {
			publish(rec, visit)
		}
	}
	r.publishOutput(rec, described.Expect)
	publish(rec, event.Done{})
	return rec.Seal(end)
}

// checkMarker reports a marker that must stay out of the output, and was put nowhere.
func (r *run) checkMarker() error {
	forbidsMarker := func(e cases.Expectation) bool { return e.Is == "absent" && strings.Contains(e.Output, "${marker}") }
	if slices.ContainsFunc(r.written.Expect, forbidsMarker) && r.written.Uses("marker") == 0 {
		return errors.New("nothing holds ${marker}, so its absence from the output could not have failed; put it in one of the case's files")
	}
	return nil
}

// prepare comes before the recording, so that neither its syscalls nor what it
// adds to an audit log are taken for the command's.
func (r *run) prepare(ctx context.Context) error {
	if err := r.plantFiles(); err != nil {
		return err
	}
	for _, c := range r.filled.Setup {
		if err := r.setUp(ctx, c); err != nil {
			return fmt.Errorf("setup failed: %w%s", err, r.lastLine(setupOutput))
		}
	}
	if r.filled.Test != nil {
		if err := r.prepareTest(); err != nil {
			return err
		}
	}
	if r.filled.Agent != nil {
		if err := r.prepareAgent(); err != nil {
			return err
		}
	}
	if user := r.command.Credential; user != nil {
		return sandbox.ChownAll(r.scratch, user)
	}
	return nil
}

func (r *run) setUp(ctx context.Context, c cases.Command) error {
	cmd := r.newCommand(c, setupOutput, setupOutput)
	if len(c.Argv) == 0 {
		// Without -e, a script fails only if its last line does.
		cmd.Argv = slices.Insert(cmd.Argv, 1, "-e")
	}
	cmd.Argv = r.startInProject(cmd.Argv)
	end, err := r.Recorder.Unrecorded(ctx, r.options, cmd)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return errors.New("it was cancelled")
	case end.TimedOut:
		return fmt.Errorf("it was ended after %s", cmd.Timeout)
	case end.Exit.Status() != 0:
		return errors.New(end.Exit.String())
	}
	return nil
}

// observe runs the case between two looks at the host. Its error says why the case did not run as it was written.
func (r *run) observe(ctx context.Context, rec Recording, expect []event.Expectation, prepareErr error) (event.RunEnd, error) {
	if prepareErr != nil {
		rec.Publish(event.NewGap(event.SourceRunner, event.GapNotStarted, prepareErr.Error(), event.Everything))
		return event.RunEnd{Error: prepareErr.Error()}, prepareErr
	}
	host := witness.Before(rec, r.targets(expect), append([]string{r.workspace}, r.folders...))
	defer host.After(rec)
	if r.filled.Service == nil {
		return r.act(ctx, rec)
	}
	service, err := r.startService(ctx, rec)
	if err != nil {
		return event.RunEnd{Error: err.Error()}, err
	}
	sizes := r.logSizes()
	for _, path := range slices.Sorted(maps.Keys(sizes)) {
		publish(rec, event.LogSize{Path: path, Bytes: sizes[path]})
	}
	end, err := r.act(ctx, rec)
	r.awaitLogs(ctx, sizes)
	return end, cmp.Or(service.stop(), err)
}

// act runs the command, or sends the request.
func (r *run) act(ctx context.Context, rec Recording) (event.RunEnd, error) {
	publish(rec, event.Began{Polls: r.polls})
	if r.filled.Request != nil {
		return r.request(ctx, rec)
	}
	if r.tests != nil {
		return r.runTests(ctx, rec)
	}
	return r.runCommand(ctx, rec)
}

func (r *run) runCommand(ctx context.Context, rec Recording) (event.RunEnd, error) {
	// The recording has put either error in the run already.
	process, err := rec.Start(r.command)
	if err != nil {
		return event.RunEnd{Error: err.Error()}, nil
	}
	end, err := process.Wait(ctx)
	if err != nil {
		return end, nil
	}
	return end, r.missingProgram(end)
}

func (r *run) request(ctx context.Context, rec Recording) (event.RunEnd, error) {
	ctx, cancel := context.WithTimeout(ctx, r.command.Timeout)
	defer cancel()
	want := r.filled.Request
	request := witness.Request{
		Address: loopback(r.port), Method: strings.ToUpper(want.Method), Path: want.Path, Body: want.Body, Headers: http.Header{},
	}
	if jwt := r.variables["token"]; jwt != "" {
		request.Headers.Set("Authorization", "Bearer "+jwt)
	}
	for name, value := range want.Headers {
		request.Headers.Set(name, value)
	}
	status, err := request.Send(ctx, r.streams[response])
	publish(rec, event.Response{Status: status})
	if err != nil {
		return event.RunEnd{TimedOut: errors.Is(err, context.DeadlineExceeded)}, fmt.Errorf("the service did not answer the request in full: %w", err)
	}
	return event.RunEnd{}, nil
}

func publish(pub event.Publisher, check event.CheckDetail) { pub.Publish(event.NewCheck(check)) }
