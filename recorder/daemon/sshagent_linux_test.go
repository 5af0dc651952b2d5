package daemon

import (
	"os"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
)

func TestSSHAgentIsNoGapWhileItOnlyTendsItsSocket(t *testing.T) {
	m := newMachine(t)
	installed := need.Program(t, "ssh-agent")
	if must(os.Stat(installed))(t).Mode()&os.ModeSetgid == 0 {
		need.Missing(t, "an ssh-agent that is setgid")
	}
	for script, socket := range map[string]string{
		"eval $(ssh-agent); ssh-add -l; ssh-agent -k":                  "/agent.",
		"eval $(ssh-agent -s -a $PWD/named); ssh-add -l; ssh-agent -k": m.work + "/named",
	} {
		run := m.connect(alice).record(script)
		wantGaps(t, run)
		if !has(run, func(e *event.Event) bool { return e.Op == event.OpBind }) {
			t.Errorf("%s: the user is not shown the bind", script)
		}
		wantText(t, script, text(run), socket, "setresgid")
		wantText(t, "the whole run", text(m.whole(alice, run.Start.ID)), "setresgid", "")
	}

	impostor := m.install("ssh-agent", installed, 0o755)
	check(t, os.Chown(impostor, 0, bob), os.Chmod(impostor, os.ModeSetgid|0o755))
	check(t, os.Mkdir(m.work+"/private", 0o700), os.Symlink("/hidden", m.work+"/private/link"))
	check(t, os.WriteFile(m.work+"/script", []byte(`: >hidden-file; kill $SSH_AGENT_PID`), 0o644))
	for _, script := range []string{"ssh-agent sh script", "ssh-agent -a private/link/socket", "./ssh-agent -k"} {
		run := m.connect(alice).record(script + "; true")
		wantGaps(t, run, event.GapWithheld)
		wantText(t, script, text(run), "ssh-agent", "hidden")
	}
}

func has(run event.Run, fits func(*event.Event) bool) bool {
	for e := range run.Events {
		if fits(e) {
			return true
		}
	}
	return false
}
