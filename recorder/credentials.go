package recorder

import (
	"cmp"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A credentialWatch notices when a case reads a credential. No masker can recognise
// every form in which a program may print one, so the case's output is then withheld.
type credentialWatch struct {
	mu sync.Mutex
	// files are the well-known secrets. The policy that
	// will judge the run plays no part, so what is recorded does not depend on it.
	files *policy.Paths
	key   string
	// read is the first credential that was read.
	read string
}

// withheldRead stands for what the daemon does not show of a process, which may have read any credential.
const withheldRead = "files with other credentials"

func (w *credentialWatch) observe(e *event.Event) {
	if e.Gap != nil && e.Gap.Kind == event.GapWithheld {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.read = cmp.Or(w.read, withheldRead)
		return
	}
	// A file can also be read under the new name that a link or a rename gives it.
	reads := e.Access&event.Read != 0 && e.Flags&event.Folder == 0
	exposes := reads || e.Op == event.OpLink || e.Op == event.OpRename
	if !exposes || e.Outcome != event.OK {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.read == "" && (e.Path == w.key || w.files.Forbids(e.Path, e.Given) != nil) {
		w.read = e.Path
	}
}

// CredentialRead returns the path of a credential that the run's case has read, or "".
func (r *Recording) CredentialRead() string {
	w := r.credentials.Load()
	if w == nil {
		return ""
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.read
}

// withholdOutput is given every event, and returns the one to store in its place.
func (r *Recording) withholdOutput(e *event.Event) *event.Event {
	switch e.Kind {
	case event.KindCase:
		r.daemon.need(protocol.AllEvents)
		r.credentials.Store(&credentialWatch{files: policy.Credentials(&r.start), key: r.start.Protected.Key})
	case event.KindFile, event.KindGap:
		if w := r.credentials.Load(); w != nil {
			w.observe(e)
		}
	case event.KindCheck:
		output, isOutput := e.Check.Detail().(event.Output)
		if path := r.CredentialRead(); isOutput && path != "" {
			return event.NewCheck(output.Withhold(path))
		}
	}
	return e
}
