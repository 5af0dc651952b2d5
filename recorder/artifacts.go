package recorder

import (
	"syscall"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/producers/digests"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// watchArtifacts sets up the hashing that Options.Artifacts asks for. It is done in this
// process, with the rights of the command's user, and never by the daemon.
func (r *Recording) watchArtifacts() {
	if len(r.opts.Artifacts) == 0 {
		return
	}
	r.daemon.need(protocol.AllEvents)
	secrets := policy.Secrets(&r.start)
	opts := digests.Options{Patterns: r.opts.Artifacts, Start: &r.start, User: r.commandsUser()}
	opts.IsCredential = func(path, given string) bool {
		return path == r.start.Protected.Key || secrets.Forbids(path, given) != nil
	}
	if r.inContainer() {
		opts.OnHost = func(path string) bool { return r.sandbox.Shows(path) || pattern.Within(path, r.sandbox.Tmp()) }
	}
	r.digests = digests.New(opts)
}

// commandsUser is nil if the command runs as acrec does.
func (r *Recording) commandsUser() *syscall.Credential {
	if r.sandbox != nil && r.sandbox.User() != nil {
		return r.sandbox.User()
	}
	return r.opts.User
}
