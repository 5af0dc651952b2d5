package ebpf

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/decode"
)

// A view decodes some of a tree's records. Those of processes with other credentials have
// one of their own, so that nothing learnt from them, such as a host's name, shows in the owner's events.
type view struct {
	decoder *decode.Decoder
	sockets sockets
}

func newView(pub event.Publisher, agent *event.AgentTraits) *view {
	decoder := decode.New(pub, agent)
	return &view{decoder, newSockets(decoder)}
}

// choose sets the view for a process's record, and the rights with which files are read for it.
func (t *tree) choose(withheld bool) {
	t.view, t.resolver.owner = t.shown, t.owner
	if !withheld {
		return
	}
	if t.withheld == nil {
		t.withheld = newView(event.PublisherFunc(func(e *event.Event) {
			e.Flags |= event.OtherCredentials
			t.pub.Publish(e)
		}), t.agent)
	}
	t.view, t.resolver.owner = t.withheld, nil
}

func (t *tree) withholds(r *record) bool {
	return r.marked(bpfMarkWITHHELD) || len(t.undumpable) > 0 && t.isOfUndumpable(r)
}

// isOfUndumpable is true of a process whose fork was lost, too, as there is no telling whose child it is.
func (t *tree) isOfUndumpable(r *record) bool {
	isHidden := func(pid int32) bool { return t.undumpable[pid] || !t.live[pid] }
	pid := int32(r.Pid)
	if bpfKind(r.Kind) != bpfKindFORK {
		return isHidden(pid)
	}
	if isHidden(int32(r.Args[0])) {
		t.undumpable[pid] = true
	}
	return t.undumpable[pid]
}
