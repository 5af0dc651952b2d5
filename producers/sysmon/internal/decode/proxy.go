package decode

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/names"
)

// A proxyTalk follows a TCP connection until it is plain that it is no proxy's,
// or that it has become a tunnel. A refused client may ask again, and plain
// requests on one connection may each name another host.
type proxyTalk struct {
	sent, received []byte
	// asked means that the peer has been spoken to as a proxy.
	asked   bool
	request *event.Event
}

func (d *Decoder) sentToProxy(pid int32, w *watch, data []byte) {
	talk := w.proxy
	talk.sent = append(talk.sent, data[:min(len(data), names.HeadSize-len(talk.sent))]...)
	request, more := names.ParseRequest(talk.sent)
	if more {
		return
	}
	talk.sent = nil
	if request == nil {
		if !talk.asked {
			w.proxy = nil
		}
		return
	}
	d.releaseRequest(w, event.Pending, 0)
	net := &event.Net{Protocol: "tcp", Address: request.Address, Namespace: w.namespace, Proxy: w.peer.String()}
	if request.Name != "" {
		net.Names = []string{request.Name}
	}
	*talk = proxyTalk{asked: true,
		request: &event.Event{Kind: event.KindNet, PID: pid, Op: event.OpConnect, Detail: event.Detail{Net: net}}}
	// A plain request's status may be the host's own, so it says nothing of whether the host was reached.
	if !request.Tunnel {
		d.releaseRequest(w, event.OK, 0)
	}
}

func (d *Decoder) receivedFromProxy(w *watch, data []byte) {
	talk := w.proxy
	if !talk.asked && len(data) > 0 {
		w.proxy = nil // a proxy never speaks first
	}
	if talk.request == nil {
		return
	}
	talk.received = append(talk.received, data[:min(len(data), names.StatusSize)]...)
	if len(talk.received) < names.StatusSize {
		return
	}
	switch status := names.ParseStatus(talk.received); {
	case status == 403 || status == 407:
		d.releaseRequest(w, event.Denied, event.EACCES)
	case status >= 300:
		d.releaseRequest(w, event.Failed, 0)
	case status == 0:
		d.releaseRequest(w, event.Unknown, 0)
		w.proxy = nil
	default:
		d.releaseRequest(w, event.OK, 0)
		w.proxy = nil
	}
}

func (d *Decoder) releaseRequest(w *watch, outcome event.Outcome, errno event.Errno) {
	if w.proxy == nil || w.proxy.request == nil {
		return
	}
	e := w.proxy.request
	w.proxy.request, e.Outcome, e.Errno = nil, outcome, errno
	d.publish(e)
}
