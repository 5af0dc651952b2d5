package compliance

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/status"
)

// nameClients adds to each finding the recorded clients that its process was serving.
func (r *Result) nameClients(runs []event.Run) {
	type accept struct {
		run string
		seq uint64
	}
	joinedAs := map[string]string{} // a connection may be accepted in one segment, and served in the next
	for _, run := range runs {
		for _, part := range run.Parts {
			joinedAs[part.ID] = run.Start.ID
		}
	}
	acceptAt := func(run string, seq uint64) accept { return accept{cmp.Or(joinedAs[run], run), seq} }
	served := map[accept][]*Finding{}
	for i, f := range r.Findings {
		for _, seq := range f.serving {
			served[acceptAt(f.Run, seq)] = append(served[acceptAt(f.Run, seq)], &r.Findings[i])
		}
	}
	if len(runs) < 2 || len(served) == 0 {
		return
	}
	for _, flow := range flows.Of(runs).Flows() {
		if flow.Server == nil {
			continue
		}
		for _, f := range served[acceptAt(flow.Server.Run, flow.Server.Seq)] {
			f.addClient(flow)
		}
	}
}

func (f *Finding) addClient(flow flows.Flow) {
	if flow.Client == nil || slices.Contains(f.Clients, flow.Client) {
		return
	}
	if f.Clients = append(f.Clients, flow.Client); len(f.Clients) == 1 {
		f.Message += ", on " + flow.Server.Host + " while serving " + flow.Client.String()
		if len(flow.Concurrent) > 0 {
			f.Message += ", or another client that was still running"
		}
	}
}

// Forbidden judges runs for flows.Options. It returns a function that names the
// rule of the finding that an event proves, and the answer for the runs as a whole.
func Forbidden(runs []event.Run, opts Options) (func(*event.Run, *event.Event) string, status.Status) {
	type finding struct {
		run, id string
		attempt bool
	}
	type place struct {
		host, run string
		seq       uint64
	}
	proves, rules := map[place][]finding{}, map[finding]string{}
	opts.Each = func(run *event.RunStart, seq uint64, f *Finding) {
		at := place{run.Host, run.ID, seq}
		proves[at] = append(proves[at], finding{f.Run, f.ID, f.Attempt})
	}
	result := Project(runs, opts)
	for _, f := range result.Findings {
		rules[finding{f.Run, f.ID, f.Attempt}] = string(f.Rule)
	}
	return func(run *event.Run, e *event.Event) (rule string) {
		for _, f := range proves[place{run.Start.Host, run.Start.ID, e.Seq}] {
			rule = cmp.Or(rule, rules[f])
		}
		return rule
	}, result.Status
}
